"""Compares the results that a bundle claims with those computed again."""

import re
from collections.abc import Iterator

from sealrun.base.json_values import dump
from sealrun.base.records import MAX_VALUES, Digest, Record, decode, digest_and_size, encode, values_in
from sealrun.evidence.run_evidence import Evidence
from sealrun.scoring.document import Results
from sealrun.scoring.results import MAX_SEALED_BYTES, as_sealed
from sealrun.verify.differences import differences
from sealrun.verify.findings import Findings

# Version 1 of the scoring rules sealed these sentences. They are no evidence, and may be reworded.
_SENTENCES = re.compile(r"(calls\[\d+\]\.)?(detail|warnings(\[\d+\])?)")


def disagreements(evidence: Evidence, document: Results) -> list[str]:
    """Where the results that a bundle seals are not those that its evidence gives."""
    findings = Findings()
    check_results(evidence, document, set(), findings)
    return findings.problems


def check_results(evidence: Evidence, document: Results, unreadable: set[str], findings: Findings) -> None:
    """Report where the sealed results differ from `document`, which was computed from the evidence."""
    if evidence.bundle is None:
        return
    digest, computed = evidence.bundle.results, as_sealed(document)
    with findings.about("results"):
        data = evidence.objects.read(digest, MAX_SEALED_BYTES)
        # They differ only if something is wrong, or another version sealed them.
        if digest_in_pieces(computed) == digest:
            return
        # Results grow with the run, so their limit does too.
        most = MAX_VALUES + (sum(map(values_in, _pieces(document))) if values_in(data) > MAX_VALUES else 0)
        sealed = decode(Results, data, f"The object {digest}", most)
        findings.problems.extend(_problems(sealed, computed, unreadable))


def digest_in_pieces(document: Results) -> Digest:
    """The digest of `encode(document)`, without holding those bytes."""
    return digest_and_size(_pieces(document))[0]


def _pieces(document: Results) -> Iterator[bytes]:
    """`encode(document)`, an episode at a time. The whole would take as much memory again."""
    rest = document.model_copy(update={"episodes": (), "setup": ()}).model_dump(mode="json", by_alias=True)
    for number, (key, value) in enumerate(rest.items()):
        yield f'{"," if number else "{"}"{key}":'.encode()
        if key in ("episodes", "setup"):
            yield b"["
            for position, episode in enumerate(getattr(document, key)):
                yield b"," * bool(position) + encode(episode)
            yield b"]"
        else:
            yield dump(value)
    yield b"}"


def _problems(sealed: Results, computed: Results, unreadable: set[str]) -> Iterator[str]:
    """`unreadable` are the episodes whose evidence already has a problem. Totals then mean nothing."""
    claims = {episode.id: episode for episode in sealed.everything()}
    for episode in computed.everything():
        claim = claims.pop(episode.id, None)
        if claim is None:
            yield f"{episode.id}: the sealed results leave this episode out"
        else:
            yield from _compare(episode.id, claim, episode, has_sentences=computed.rules.scoring == 1)
            if claim.checks.keys() < episode.checks.keys() or claim.measures.keys() < episode.measures.keys():
                yield f"{episode.id}: the sealed results leave out some of its checks or measures"
    for name in claims.keys() - unreadable:
        yield f"{name}: the sealed results have this episode, but the schedule does not"
    if unreadable:
        return
    ids = [[episode.id for episode in (*found.episodes, *found.setup)] for found in (sealed, computed)]
    if len(ids[0]) != len(ids[1]) or sealed.arms.keys() != computed.arms.keys():
        yield "results: the sealed results do not have one entry for each planned episode and arm"
    elif ids[0] != ids[1] or len(sealed.setup) != len(computed.setup):
        yield "results: the sealed episodes are not in the order of the schedule"
    yield from _compare("results", sealed, computed, exclude={"episodes", "setup"})


def _compare(
    subject: str,
    sealed: Record,
    computed: Record,
    exclude: set[str] | None = None,
    has_sentences: bool = False,
) -> Iterator[str]:
    claimed = sealed.model_dump(mode="json", exclude=exclude, exclude_unset=True)
    for path, claim, found in differences(claimed, computed.model_dump(mode="json", exclude=exclude)):
        if not (has_sentences and _SENTENCES.fullmatch(path)):
            yield f"{subject}: {path} is sealed as {claim}, but the evidence gives {found}"
