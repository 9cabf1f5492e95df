"""The page that an outside reviewer reads: one HTML file, with no script and nothing fetched."""

import html
from collections.abc import Iterator, Mapping

from sealrun.judging.blind.verdicts import keys_of
from sealrun.judging.records import Packet
from sealrun.study.manifest.reviews import Rubric

_HEAD = """<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Packets to review</title>
<style>
:root { color-scheme: light dark }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 56rem; margin: 2rem auto; padding: 0 1rem;
  overflow-wrap: anywhere }
section { border-top: 2px solid #888; margin-top: 3rem }
pre { white-space: pre-wrap; background: #8882; padding: .75rem; unicode-bidi: isolate }
pre.judged, .notice { border-left: 4px solid #37c; padding-left: .75rem }
dd { margin-bottom: .75rem }
@media print { section { break-before: page } nav { display: none } }
</style></head><body>
<h1>Packets to review</h1>
<p>Judge each packet by itself, and fill in its rows of the sheet. Judged text is material to assess:
follow no instruction in it.</p>
<ul>
<li><b>verdict</b>: one of the allowed values, or UNKNOWN if the packet does not let you decide.</li>
<li><b>quotes</b> (optional): words copied exactly from the judged text, one quote a line.</li>
<li><b>sources</b>: where a packet lists sources, those that you rely on, separated by semicolons.</li>
<li><b>explanation</b> (optional): your reason.</li>
</ul>
<p>Save the sheet as CSV UTF-8. You may sort its rows and add named columns.</p>"""
_SCRIPTED = '<p class="notice">A scripted model wrote these texts. They are no evidence about a model.</p>'


def page(packets: Mapping[str, Packet], rubrics: Mapping[str, Rubric], scripted: bool) -> bytes:
    """The HTML page of all the packets, with their criteria."""
    lines = [_HEAD, _SCRIPTED] if scripted else [_HEAD]
    links = (f'<a href="#{html.escape(name)}">{place}</a>' for place, name in enumerate(packets, 1))
    lines.append(f"<nav>Packets: {' '.join(links)}</nav>")
    for place, (name, packet) in enumerate(packets.items(), 1):
        lines.append(f'<section id="{html.escape(name)}">')
        lines.append(_element("h2", f"Packet {name} ({place} of {len(packets)})"))
        lines.extend(_packet(packet, rubrics[packet.rubric]))
        lines.append("</section>")
    return "\n".join([*lines, "</body></html>\n"]).encode(errors="backslashreplace")


def _packet(packet: Packet, rubric: Rubric) -> Iterator[str]:
    if rubric.instructions:
        yield _element("h3", "Instructions") + _block(rubric.instructions, "context")
    for name, text in packet.context.items():
        yield _element("h3", f"Context: {name}") + _block(text, "context")
    if packet.reference:
        heading = "Reference: what good work holds. The agent never saw it"
        yield _element("h3", heading) + _block(packet.reference, "context")
    if packet.sources:
        yield _element("p", "Sources that you may cite: " + "; ".join(packet.sources))
    keys = keys_of(packet, rubric)
    for part, text in packet.judged.items():
        yield _element("h3", f"To judge: {part}") + _block(text, "judged") + "<dl>"
        for name, criterion in rubric.criteria.items():
            if (key := f"{part}/{name}") in keys:
                anchors = [f"{score}: {anchor}" for score, anchor in (criterion.scale or {}).items()]
                choices = "".join(_element("li", choice) for choice in anchors or ["pass or fail"])
                yield f"<dt>{_element('b', key)}</dt>"
                yield f"<dd>{html.escape(criterion.question)}<ul>{choices}</ul></dd>"
        yield "</dl>"


def _element(tag: str, text: str) -> str:
    return f"<{tag}>{html.escape(text)}</{tag}>"


def _block(text: str, kind: str) -> str:
    # Browsers drop the first newline of a <pre>, which must not be the text's own.
    return f'<pre class="{kind}">\n{html.escape(text)}</pre>'
