"""Prepares the YAML of a manifest with `factors` for the reader, which needs `arms`."""

from dataclasses import replace

from sealrun.study.factors.design import BASE
from sealrun.study.manifest.factors import EVERY_SECTION
from sealrun.study.reading.document import Document
from sealrun.study.reading.yaml_tree import Node


def with_factors(root: Node, document: Document) -> Node:
    """Adds a stand-in for `arms`, and spells out `sections: FILE` as a factor that has only `of`."""
    entries = dict(root.entries or {})
    if "factors" not in entries:
        return root
    line, factors = entries["factors"]
    document.lines["factors",] = line
    fault = None
    if "arms" in entries:
        fault = f"`factors` takes the place of `arms` (line {entries['arms'][0]}). Keep only one."
    elif factors.is_null or factors.entries == {}:
        fault = f"`factors` is empty. Add one, as in `{EVERY_SECTION}: AGENTS.md` or `a: {{files: parts/a}}`."
    if fault:
        document.report(("factors",), fault)
        document.reject(("factors",))
    entries.setdefault("arms", (line, Node(line, entries={BASE: (line, Node(line, entries={}))})))
    if factors.entries and EVERY_SECTION in factors.entries:
        at, file = factors.entries[EVERY_SECTION]
        if file.is_scalar and not file.is_null:
            spelt = {EVERY_SECTION: (at, Node(at, entries={"of": (at, file)}))}
            entries["factors"] = line, replace(factors, entries=factors.entries | spelt)
    return replace(root, entries=entries)
