"""The kinds of single value that a manifest holds."""

import re
import unicodedata
from typing import Annotated

from pydantic import Field, StringConstraints

# Names become parts of ids and store keys.
NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.+-]*$"
Name = Annotated[str, StringConstraints(pattern=NAME_PATTERN, max_length=100)]
Text = Annotated[str, StringConstraints(min_length=1)]
# Relative to the study's folder. The mark tells it from other text.
IS_PATH = "path"
StudyPath = Annotated[str, StringConstraints(min_length=1), IS_PATH]
Command = Annotated[tuple[str, ...], Field(min_length=1)]
Money = Annotated[float, Field(ge=0, le=10**9)]
Count = Annotated[int, Field(gt=0)]
Seconds = Annotated[float, Field(gt=0, le=7 * 86400)]


def name_from(text: str) -> str:
    """The nearest Name, or nothing. Accents are dropped, however the file system encoded them."""
    letters = "".join(char for char in unicodedata.normalize("NFKD", text) if not unicodedata.combining(char))
    return re.sub(r"[^A-Za-z0-9_.+-]+", "-", letters).lstrip("_.+-")
