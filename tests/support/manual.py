"""Reads the shell commands of the manual's pages."""

import re
from pathlib import Path

TOP = Path(__file__).parents[2]


def blocks(page):
    return re.findall(r"^```sh\n(.*?)^```", (TOP / page).read_text(), re.M | re.S)
