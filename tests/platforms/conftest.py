import os

# These start engines of their own, so they run only in `nox -s platforms`.
collect_ignore_glob = [] if os.environ.get("PLATFORMS") else ["test_*.py"]
