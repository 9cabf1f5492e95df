import os

# These build images of real tools, so only `nox -s memory` collects them.
collect_ignore_glob = [] if os.environ.get("MEMORY_TOOLS") else ["test_*.py"]
