"""One HTML file that holds a run's whole report."""

import base64
import hashlib
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from sealrun.base.bundled import this_build
from sealrun.evidence.run_evidence import Evidence
from sealrun.report.content.amendment import HEADERS, difference_rows, not_compared
from sealrun.report.content.presented import Presented
from sealrun.report.content.text import SCRIPTED, counted, number
from sealrun.report.html import totals
from sealrun.report.html.effects import families, missing_values
from sealrun.report.html.episodes import embedded, index, stories
from sealrun.report.html.links import Cell, Links, Table, grid
from sealrun.report.html.payback import replies
from sealrun.report.html.reviews import review_parts
from sealrun.report.terminal.drawing import plain

_PACKAGE = "sealrun.report.html"
# They share one scope, in this order.
_SCRIPTS = ("elements.js", "grid.js", "transcript.js", "routes.js")
_STYLES = ("page.css", "charts.css", "episodes.css")


def render_html(evidence: Evidence, document: Presented) -> str:
    manifest, links = evidence.study.manifest, Links(document)
    sections: dict[str, object] = {
        "treatment": totals.treatment(document, links),
        "outcomes": totals.outcomes(document, links, "scored"),
        "setup": totals.outcomes(document, links, "setup"),
        "measures": totals.measures(document, links),
        "resources": totals.resources(document, links),
        "phases": totals.phases(document, links),
        "replies": replies(document, links),
        "reviews": [part for review in document.reviews for part in review_parts(review, links)],
        "lineage": _lineage(document),
    }
    compared = families(manifest, document, links)
    primary = next((family for family in compared if family.first.primary), None)
    sections |= {
        "families": compared,
        "primary": primary,
        "missing": missing_values([family for family in compared if family is primary]),
        "missing_elsewhere": missing_values([family for family in compared if family is not primary]),
    }
    if amends := document.amends:
        rows = difference_rows(amends)
        sections["amended"] = Table("What changed", list(HEADERS), [list(row) for row in rows], 3)
    show = primary.show if primary and primary.first.measure != "passed" else None
    style, script = _assets(_STYLES), f'"use strict";\n{{\n{_assets(_SCRIPTS)}}}\n'
    page = (
        _environment()
        .get_template("page.html")
        .render(
            **sections,
            document=document,
            notes=manifest.analysis.notes,
            is_published=evidence.publication is not None,
            version=this_build().version,
            policy=_policy(style, script),
            style=style,
            script=script,
            # Last, since every section above adds to the links.
            index=embedded(index(document, links, [task.id for task in manifest.tasks], show)),
            stories=embedded(stories(evidence, document, links)),
        )
    )
    # Autoescaping deals with markup. This shows control characters, bidi overrides and lone surrogates.
    return plain(page).plain


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(_PACKAGE),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals |= {"counted": counted, "number": number, "grid": grid, "not_compared": not_compared}
    environment.globals["SCRIPTED"] = SCRIPTED
    environment.tests["cell"] = lambda value: isinstance(value, Cell)
    return environment


def _assets(names: tuple[str, ...]) -> str:
    return "\n".join((files(_PACKAGE) / "assets" / name).read_text(encoding="utf-8") for name in names)


def _policy(style: str, script: str) -> str:
    """Only this very style and script apply, nothing is fetched, and no string can become markup."""

    def source(text: str) -> str:
        return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"

    return (
        f"default-src 'none'; style-src {source(style)}; script-src {source(script)}; img-src data:; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )


def _lineage(document: Presented) -> Table:
    return Table(
        "Starts, pauses and recoveries",
        ["when (UTC)", "what", "detail", "sealrun", "its source"],
        [
            [f"{each.at:%F %T}", each.kind, each.detail, each.version, Cell(each.source[:19], tone="code")]
            for each in document.lineage
        ],
        5,
    )
