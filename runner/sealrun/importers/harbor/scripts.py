"""The shell scripts that give a Harbor task's tests and solution the paths that they expect."""

# Hidden and solution files arrive in the workspace, so each script first moves its own out of the way.
STAGE = ".harbor"

VERIFY = rf"""# Runs Harbor's tests at /tests. Prints the reward, and passes if it is 1 or more.
set -e
rm -rf /tests /logs/verifier
mkdir -p /logs/verifier /logs/agent /logs/artifacts
cp -R {STAGE}/tests /tests
rm -rf {STAGE}
chmod +x /tests/test.sh
# The code under test runs as the same user, so the tests are compared afterwards.
edits=$(grep -E '(mv|rm|dos2unix|sed +-i) ' /tests/test.sh || true)
before=$(find /tests -type f \( -name '*.sh' -o -name '*.py' \) -exec cksum {{}} +)
bash -c /tests/test.sh >&2 || true
printf '%s\n' "$before" | while read -r sum size file; do
    # test.sh may itself move or edit them.
    case "$edits" in *"${{file##*/}}"*) continue ;; esac
    if [ -e "$file" ] && [ "$(cksum < "$file")" != "$sum $size" ]; then
        echo "$file was changed while the tests ran, so the reward does not count." >&2
        exit 2
    fi
done
cd /logs/verifier
if [ -s reward.json ]; then
    pairs=$(tr -d ' \t\r\n{{}}' < reward.json | tr ',' '\n')
    reward=$(echo "$pairs" | sed -n 's/^"reward"://p')
    [ -n "$reward" ] || reward=$(echo "$pairs" | sed 's/.*://')
elif [ -s reward.txt ]; then
    reward=$(cat reward.txt)
else
    echo "tests/test.sh wrote no reward in /logs/verifier." >&2
    exit 2
fi
reward=$(printf '%s' "$reward" | tr '\r\n\t' '   ' | sed 's/^ *//; s/ *$//')
if ! echo "$reward" | grep -Eqx '[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?'; then
    echo "The reward is not one number, and has no key named reward." >&2
    exit 2
fi
echo "score: $reward"
[ "$(printf '1\n%s\n' "$reward" | LC_ALL=C sort -gs | head -n 1)" = 1 ]
"""

SOLVE = f"""# Runs Harbor's solution at /solution.
set -e
rm -rf /solution
cp -R {STAGE}/solution /solution
rm -rf {STAGE}
chmod +x /solution/solve.sh
exec bash -c /solution/solve.sh
"""
