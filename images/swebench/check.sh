# Starts the grader of a SWE-bench instance. Exit code 127 says that the environment is at fault.
set -e
# Only these files, and outside the workspace: the actor may have left others beside them.
own=$(mktemp -d)
for name in grade.py log_formats.py resolution.py starting_files.py instance.json eval.sh test.patch; do
    cp ".swebench/$name" "$own/"
done
rm -rf .swebench
# The project's own Python comes first on PATH, and may be as old as 2.7.
for python in /usr/bin/python3 /opt/miniconda3/bin/python3 python3 python; do
    if "$python" -I -S -c 'import sys, xml.etree.ElementTree; sys.exit(sys.version_info < (3, 7))' 2>/dev/null; then
        exec "$python" -E -S -B "$own/grade.py"
    fi
done
echo "No test ran: the grader needs Python 3.7 or newer. Add one to the image, as /usr/bin/python3."
exit 127
