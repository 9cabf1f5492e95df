"""Turns the factors as they were written into one for each section, and checks that they can be crossed."""

import re
from collections.abc import Collection
from itertools import count

from sealrun.base.wording import first_few
from sealrun.errors import InputError
from sealrun.study.factors.design import BASE, MOST_FACTORS, NUMBERED
from sealrun.study.factors.sections import Outline, Section
from sealrun.study.factors.sources import Source, locate
from sealrun.study.manifest.common_rules import check_distinct
from sealrun.study.manifest.factors import EVERY_SECTION, Factor
from sealrun.study.manifest.root import Manifest
from sealrun.study.manifest.values import name_from
from sealrun.study.reading.document import Document
from sealrun.study.reading.problems import ProblemsError, shown, suggest

_LONGEST_NAME = 24
_TOO_MANY = (
    f"over the limit of {MOST_FACTORS} factors. Put sections under common headings, or name only some, "
    "as in `style: {section: Code style, of: AGENTS.md}`."
)


def with_sections(manifest: Manifest, document: Document, source: Source) -> Manifest:
    """The manifest with each section found in its file. What is wrong is added to `document`."""
    if not manifest.factors:
        if manifest.opposites and document.sound(("factors",)):
            document.report(("opposites",), "`opposites` needs `factors`. Add them, or remove it.")
        return manifest
    expander = _Expander(manifest, document, source)
    for name, factor in manifest.factors.items():
        place = ("factors", name)
        try:
            if document.sound(place):
                expander.add(name, factor)
        except ProblemsError as error:
            document.problems.extend(error.problems)
            document.reject(place)
        except InputError as error:
            document.report(place, str(error))
            document.reject(place)
    factors = expander.factors
    check_distinct(document, "factor", ((("factors", name), name) for name in factors))
    if len(factors) > MOST_FACTORS:
        document.report(("factors",), f"there are {len(factors)} factors, {_TOO_MANY}")
        document.reject(("factors",))
    return manifest.model_copy(update={"factors": factors})


class _Expander:
    def __init__(self, manifest: Manifest, document: Document, source: Source) -> None:
        self._manifest, self._document, self._source = manifest, document, source
        self.factors: dict[str, Factor] = {}
        self._taken: list[tuple[str, str, Section]] = []

    def add(self, name: str, factor: Factor) -> None:
        _check_written(name, factor)
        if factor.of is None:
            self.factors[name] = factor
            return
        if factor.of.endswith(".j2"):
            raise InputError(
                f"{shown(factor.of)} is a template, which cannot be split. Name a Markdown file."
            )
        of, data = locate(factor.of, self._manifest.files, self._source)
        outline = Outline(data, factor.of)
        if not outline.sections:
            raise InputError(
                f"{shown(factor.of)} has no headings. Start each part with one, as in `## Tests`."
            )
        if factor.section is not None:
            self._take(name, factor.model_copy(update={"of": of}), _named_section(factor, outline))
            return
        sections = outline.main_sections()
        if len(sections) > MOST_FACTORS:
            raise InputError(f"{shown(factor.of)} has {len(sections):,} sections, {_TOO_MANY}")
        for number, section in enumerate(sections, 1):
            own = _name_for(section.heading, number, {*self._manifest.factors, *self.factors} - {name})
            alike = outline.headed(section.heading)
            occurrence = alike.index(section) + 1 if len(alike) > 1 else None
            self._document.lines["factors", own] = self._document.line(("factors", name))
            self._take(own, Factor(section=section.heading, of=of, occurrence=occurrence), section)

    def _take(self, name: str, factor: Factor, section: Section) -> None:
        for other, of, theirs in self._taken:
            if of == factor.of and (section.lines[0] in theirs.lines or theirs.lines[0] in section.lines):
                raise InputError(
                    f"the factors {shown(other)} and {shown(name)} share lines of {shown(of)}, since one "
                    "section is, or holds, the other. Keep one of them."
                )
        self._taken.append((name, factor.of or "", section))
        self.factors[name] = factor


def _check_written(name: str, factor: Factor) -> None:
    if "+" in name or _is_reserved(name):
        raise InputError(
            f"a factor cannot be called {shown(name)}, since arms are called `base`, `a+b` and `mix-1`. "
            "Rename it."
        )
    if name == EVERY_SECTION and factor.of is not None and factor == Factor(of=factor.of):
        return
    if (factor.section is None) != (factor.of is None) or (factor.occurrence and factor.of is None):
        raise InputError(
            f"the factor {shown(name)} needs both `section` and `of`, as in `{{section: Tests, of: "
            f"AGENTS.md}}`. For every section, write `{EVERY_SECTION}: AGENTS.md` in its place."
        )
    if factor == Factor():
        raise InputError(f"the factor {shown(name)} changes nothing. Give it `files`, `section` or `actor`.")


def _named_section(factor: Factor, outline: Outline) -> Section:
    if section := outline.section_of(factor):
        return section
    heading, file = factor.section or "", shown(factor.of or "")
    if alike := outline.headed(heading):
        lines = first_few([str(each.lines.start + 1) for each in alike], 8)
        raise InputError(
            f"{file} has the heading {shown(heading)} on line{'s' * (len(alike) > 1)} {lines}. "
            "Say which is meant with `occurrence`, counted from 1."
        )
    fix = suggest(heading, dict.fromkeys(each.heading for each in outline.sections))
    raise InputError(f"{file} has no heading {shown(heading)}. {fix}")


def _is_reserved(name: str) -> bool:
    return bool(re.fullmatch(rf"{BASE}|{NUMBERED}\d+", name.lower()))


def _name_for(heading: str, number: int, taken: Collection[str]) -> str:
    """The heading's first words, or the section's number if it has no Latin letter."""
    words = "-".join(re.findall(r"[a-z0-9]+", name_from(heading).lower()))
    if len(words) > _LONGEST_NAME:
        words = words[: _LONGEST_NAME + 1].rpartition("-")[0] or words[:_LONGEST_NAME]
    stem = words if re.search("[a-z]", words) and not _is_reserved(words) else f"section-{number}"
    used = {name.lower() for name in taken}
    names = (stem if copy == 1 else f"{stem}-{copy}" for copy in count(1))
    return next(name for name in names if name not in used and not _is_reserved(name))
