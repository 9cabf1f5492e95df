"""The tests that the rules of several kinds of key share."""

from collections.abc import Collection, Iterable
from pathlib import PurePosixPath

from sealrun.base.records import Record
from sealrun.study.reading.document import Document, Place
from sealrun.study.reading.problems import shown, suggest


def is_given(record: Record, key: str, document: Document, place: Place) -> bool:
    """Whether the author wrote this key, even with a value that was rejected."""
    return getattr(record, key) is not None or not document.sound((*place, key))


def check_one_of(record: Record, keys: tuple[str, ...], document: Document, place: Place, label: str) -> None:
    """Report unless exactly one of the keys is given."""
    usable = [key for key in keys if getattr(record, key) is not None]
    if len(usable) > 1:
        both = " and ".join(f"`{key}`" for key in usable)
        document.report((*place, usable[1]), f"{label} has {both}. Keep only one.")
    elif not any(is_given(record, key, document, place) for key in keys):
        document.report(place, f"{label} has none of {', '.join(f'`{key}`' for key in keys)}. Add one.")


def check_distinct(document: Document, noun: str, names: Iterable[tuple[Place, str]]) -> None:
    """Report each name that repeats an earlier one, in any letter case."""
    # Names end up in file names, and some file systems ignore case.
    seen: dict[str, tuple[Place, str]] = {}
    for place, name in names:
        first, spelling = seen.setdefault(name.lower(), (place, name))
        if name and first != place:
            case = "" if name == spelling else " (case does not count)"
            where = f"first on line {document.line(first)}{case}"
            document.report(place, f"duplicate {noun} {shown(name)}, {where}. Rename one.")


def check_command(words: tuple[str, ...] | None, document: Document, place: Place) -> None:
    """Report a list of words that cannot be run."""
    if not words or not document.sound(place):
        return
    if any("\0" in word for word in words):
        document.report(place, "a command cannot hold a NUL character. Remove it.")
    if not words[0].strip():
        document.report(place, "the command's first item is empty. Name the program there.")
    elif len(words) == 1 and " " in words[0]:
        fix = "Put commas between the words, or use [sh, -c, ...]."
        document.warn(place, f"{shown(words[0])} is taken as the name of one program. {fix}")


def is_inner_path(written: str) -> bool:
    """Whether a path names something inside the folder that it starts from."""
    path = PurePosixPath(written)
    return not (path.is_absolute() or not path.parts or ".." in path.parts or "\0" in written)


def check_inner_path(written: str, document: Document, place: Place) -> None:
    """Report a path that does not lie inside the workspace."""
    if not is_inner_path(written):
        document.report(
            place, f"{shown(written)} is not a path inside the workspace. Write one like out/a.txt."
        )
    elif "\\" in written:
        document.warn(place, f"in {shown(written)}, \\ is part of a name. Put / between folders.")


def check_provider_name(
    name: str | None, declared: Collection[str], document: Document, place: Place
) -> None:
    """Report a provider's name that is not declared."""
    if name and name not in declared and (declared or document.sound(("providers",))):
        fix = suggest(name, declared, "Declare it under `providers`.")
        document.report((*place, "provider"), f"there is no provider {shown(name)}. {fix}")


def is_setup(place: tuple[str | int, ...]) -> bool:
    """Whether a place that `Manifest.every_task` gives is that of a setup task."""
    return place[-2] == "setup"
