"""Whether an episode's instruction files and skills reached the model, from the recorded requests."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from sealrun.actors.interface import SKILL_FILE
from sealrun.actors.registry import adapters_behind
from sealrun.base.records import Digest
from sealrun.scoring.calls.finished_call import FinishedCall
from sealrun.scoring.document import Instructions, Reach, Skill, Treatment
from sealrun.store.objects.interface import ObjectReader
from sealrun.store.snapshots import trees
from sealrun.wire.exchange import read_request

_MOST_BYTES, _MOST_FILES = 1 << 20, 200
# This much of a file's start shows that it was sent, and cut.
_START = 200
_FRONT_MATTER = re.compile(r"\A---\s*\n(.*?)\n---\s*\n", re.DOTALL)


class Offered(NamedTuple):
    """An instruction file or a skill that was in the workspace or in HOME when an episode began."""

    path: str
    text: str
    from_arm: bool


def offered(
    objects: ObjectReader, cli: str | None, snapshot: Digest, of_arm: Iterable[str], prefix: str = ""
) -> list[Offered]:
    """The instruction files and skills in a snapshot: those in the usual places, and the arm's anywhere.

    A file in the place of another CLI is listed too, so that it shows as one that did not arrive.
    """
    if snapshot == trees.EMPTY:
        return []
    known = [adapter.files for adapter in adapters_behind(cli)]
    names = [name for files in known for name in files.instructions]
    places = ["", *(f"{files.home_folder}/" for files in known if files.home_folder)]
    own = [path for path in of_arm if PurePosixPath(path).name in (*names, SKILL_FILE)]
    usual = [place + name for place in places for name in names]
    # Most of these places are absent, which one reading of the root shows.
    top = {entry.name for entry in trees.read_tree(objects, snapshot)}
    for folder in (f for files in known for f in files.skill_folders if f.partition("/")[0] in top):
        skills = trees.read_tree(objects, trees.subtree(trees.find(objects, snapshot, folder)))
        usual += [f"{folder}/{entry.name}/{SKILL_FILE}" for entry in skills]
    found = []
    for path in list(dict.fromkeys([*own, *usual]))[:_MOST_FILES]:
        entry = trees.find(objects, snapshot, path) if path.partition("/")[0] in top else None
        if entry and entry.kind == "file" and entry.digest and entry.size <= _MOST_BYTES:
            text = objects.read(entry.digest).decode("utf-8-sig", errors="replace")
            if text.strip():
                found.append(Offered(prefix + path.encode(errors="replace").decode(), text, path in own))
    return found


def treatment(objects: ObjectReader, files: Sequence[Offered], calls: Sequence[FinishedCall]) -> Treatment:
    loaded, read = _texts(objects, calls) if files else ("", "")
    return Treatment(
        instructions=tuple(_instructions(f, loaded, read) for f in files if not f.path.endswith(SKILL_FILE)),
        skills=tuple(_skill(file, loaded, read) for file in files if file.path.endswith(SKILL_FILE)),
    )


def misses(found: Treatment | None) -> Iterator[str]:
    """The arm's own files that did not arrive. A skill that was listed and not used did arrive."""
    for file in found.instructions if found else ():
        if file.from_arm and file.reached != "whole":
            yield f"{file.path} " + ("was cut short" if file.reached == "cut" else "did not reach the model")
    for skill in found.skills if found else ():
        if skill.from_arm and not (skill.listed or skill.used):
            yield f"the skill {skill.path} did not reach the model: the CLI does not list it"


def _texts(objects: ObjectReader, calls: Sequence[FinishedCall]) -> tuple[str, str]:
    """What the CLI itself put in requests, and what tools returned. Each request repeats the last."""
    loaded: dict[str, None] = {}
    read: dict[str, None] = {}
    for exchange, _ in (pair for call in calls for pair in call.traffic.forwarded):
        request = read_request(exchange, objects.read(exchange.request))
        for message in request.messages if request else ():
            if message.role in ("system", "user", "tool_output"):
                (read if message.role == "tool_output" else loaded)[message.text] = None
    return "\n".join(loaded), "\n".join(read)


def _reach(text: str, sent: str) -> Reach:
    """Line by line, since CLIs change line endings, number lines, and drop comments and front matter."""
    lines = _lines(_FRONT_MATTER.sub("", text))
    matched = 0
    for line in lines:
        if not _is_in(line, sent):
            return "cut" if matched >= _START or (len(line) > _START and line[:_START] in sent) else "absent"
        matched += len(line)
    return "whole" if lines else "absent"


def _instructions(file: Offered, loaded: str, read: str) -> Instructions:
    ways: list[tuple[Reach, Literal["loaded", "read"]]] = [
        (_reach(file.text, loaded), "loaded"),
        (_reach(file.text, read), "read"),
    ]
    reached, how = min(ways, key=lambda way: ("whole", "cut", "absent").index(way[0]))
    return Instructions(
        path=file.path, from_arm=file.from_arm, reached=reached, how=None if reached == "absent" else how
    )


def _skill(file: Offered, loaded: str, read: str) -> Skill:
    front = _FRONT_MATTER.match(file.text)
    head, body = (front[1], file.text[front.end() :]) if front else ("", file.text)
    name = _field(head, "name") or PurePosixPath(file.path).parent.name
    description = _field(head, "description")[:40]
    names = {name, PurePosixPath(file.path).parent.name}
    entries = (line for line in loaded.splitlines() if line.lstrip().startswith("- "))
    return Skill(
        path=file.path,
        from_arm=file.from_arm,
        name=name,
        listed=any(description in line and any(f"{known}:" in line for known in names) for line in entries),
        used=any(_mostly_in(body, sent) for sent in (loaded, read)),
    )


def _mostly_in(body: str, sent: str) -> bool:
    """Not wholly, since a CLI fills in a skill's arguments and an agent may read only a part."""
    pieces = [piece for piece in _lines(re.sub(r"\$\{?\w+\}?", "\n", body)) if len(piece) > 3]
    return 3 * sum(len(piece) for piece in pieces if _is_in(piece, sent)) > 2 * sum(map(len, pieces))


def _lines(text: str) -> list[str]:
    if "-->" in text:
        text = re.sub(r"<!--(?:(?!<!--).)*?-->", "\n", text, flags=re.DOTALL)
    return list(dict.fromkeys(filter(None, map(str.strip, text.splitlines()))))


def _is_in(line: str, sent: str) -> bool:
    """Some tools return their output inside JSON."""
    return line in sent or json.dumps(line, ensure_ascii=False)[1:-1] in sent


def _field(head: str, key: str) -> str:
    """The start of a value, up to anything that YAML might have changed."""
    found = re.search(rf"""^{key}:\s*(?:[>|][-+]?\s+)?["']?([^\n"'\\]*)""", head, re.MULTILINE)
    return found[1].strip() if found else ""
