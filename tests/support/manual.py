"""Finds the manual's pages, and reads their shell commands."""

import re
from pathlib import Path

TOP = Path(__file__).parents[2]
_PATTERNS = ("README.md", "CONTRIBUTING.md", "docs/*/*.md", "artifacts/README.md", "manifests/**/README.md")
PAGES = [page for pattern in _PATTERNS for page in sorted(TOP.glob(pattern))]


def blocks(page):
    return re.findall(r"^```sh\n(.*?)^```", (TOP / page).read_text(), re.M | re.S)
