"""The site's settings. Sphinx reads the repository from its top, so links work here as they do on GitHub."""

import re
import shutil
from pathlib import Path

from sphinx.application import Sphinx

project = html_title = "sealrun"
extensions = ["myst_parser"]
root_doc = "README"
include_patterns = [
    "README.md",
    "CONTRIBUTING.md",
    "docs/*/*.md",
    "manifests/*/README.md",
    "tests/corpus/*/README.md",
]
exclude_patterns = [".*", "artifacts"]

# A link to a missing page or heading is a warning, and `nox -s docs` fails on any warning.
myst_heading_anchors = 4
# Examples leave out digests, which the JSON lexer would refuse.
suppress_warnings = ["misc.highlighting_failure"]
smartquotes = False

# Furo uses the system's fonts, and Sphinx searches in the browser, so the site fetches nothing.
html_theme = "furo"
html_show_copyright = html_copy_source = html_use_index = False


def add_navigation(app: Sphinx, name: str, source: list[str]) -> None:
    """Make the sidebar from the READMEs' tables of pages, so that no second list has to be kept."""
    if name.startswith(("manifests/", "tests/")):
        # Pages link to these, but the sidebar leaves them out.
        source[0] = "---\norphan: true\n---\n" + source[0]
    if not name.endswith("README"):
        return
    pages = re.findall(r"^\| \[([^\]]+)\]\(([^)#]+)\.md\) \|", source[0], re.MULTILINE)
    entries = "".join(f"{title} <{path}>\n" for title, path in pages)
    source[0] += f"\n```{{toctree}}\n:hidden:\n\n{entries}```\n"


def add_home_page(app: Sphinx, error: Exception | None) -> None:
    """Web servers look for index.html."""
    if error is None:
        shutil.copyfile(Path(app.outdir, "README.html"), Path(app.outdir, "index.html"))


def setup(app: Sphinx) -> None:
    app.connect("source-read", add_navigation)
    app.connect("build-finished", add_home_page)
