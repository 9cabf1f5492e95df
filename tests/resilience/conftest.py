import os

# These take a quarter of an hour, so they run only in `nox -s resilience`.
collect_ignore_glob = [] if os.environ.get("RESILIENCE") else ["test_*.py"]
