"""The interface for reading the conversations that a CLI has saved on its user's machine."""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal

from sealrun.actors.json_lines import printable
from sealrun.base.json_values import Json

Role = Literal["user", "assistant", "summary"]


class UnreadableLineError(Exception):
    """A line should hold a message and does not. The import names it and goes on."""


class HistoryFormat(ABC):
    """Reads the JSON lines of one file, in order."""

    # What the CLI adds to the user's words: the names of tags, and the starts of whole messages.
    injected_tags: ClassVar[tuple[str, ...]] = ()
    injected_openings: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def recognises(self, line: Json) -> bool:
        """Whether this line shows that the file is in this format."""

    @abstractmethod
    def said(self, line: Json) -> tuple[Role, str] | None:
        """Who said what, or None for any other line. Raises UnreadableLineError."""

    def parent(self, line: Json, number: int) -> int | None:
        """The number of the line that this one continues from, where a user can rewind."""
        return None


def words_of(content: object) -> str:
    """The text of a message's content, which is a string or a list of strings and blocks."""
    if not isinstance(content, str | list):
        raise UnreadableLineError("the message has no text: `text` or `content` must be a string or a list")
    blocks = content if isinstance(content, list) else [content]
    texts = (block.get("text") if isinstance(block, dict) else block for block in blocks)
    return printable("\n".join(each for each in texts if isinstance(each, str)))
