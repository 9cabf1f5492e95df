"""Rebuilds a review around packets that are made from the published evidence."""

from sealrun.base.records import WITHHELD, Digest, encode
from sealrun.evidence.journals.entries import Event
from sealrun.evidence.journals.journal import Journal
from sealrun.evidence.journals.review_entries import Answered, Closed, Imported, Opened
from sealrun.evidence.run_evidence import Evidence
from sealrun.judging.blind.packet_ids import index_packets
from sealrun.judging.conduct.rules import Conduct
from sealrun.judging.review_state import Outcome, ReviewState
from sealrun.publish.journals import rebuild, refuse
from sealrun.publish.objects import Copier


class ReviewCopy:
    """Makes the published form of one review. Raises InputError if a judgment would change."""

    def __init__(
        self, copier: Copier, original: Evidence, public: Evidence, journal: Journal, number: int
    ) -> None:
        self._copier, self._public, self._journal, self._role = copier, public, journal, f"review {number}"
        self._original = ReviewState(original, journal.events)
        files = original.study.inputs.files
        self._private = {files[path] for path in original.study.manifest.private if path in files}
        self._state = ReviewState(public, [self._opened()])

    def head(self) -> Digest:
        return rebuild(self._copier, self._journal, self._role, self._event)[self._journal.head]

    def _opened(self) -> Opened:
        old, put = self._original, self._copier.writer.put
        scripts = {name: WITHHELD if d in self._private else d for name, d in old.terms.scripts.items()}
        terms = old.terms.model_copy(update={"scripts": scripts})
        for data in (
            encode(terms),
            *(self._copier.writer.read(d) for d in scripts.values() if d != WITHHELD),
        ):
            if self._copier.texts.matches_pattern(data.decode(errors="surrogateescape")):
                refuse(f"a pattern matches the terms or a script of {self._role}")
        packets = index_packets(self._public.at(old.opened.of), terms, old.key).packets
        if packets.keys() != old.packet_index.packets.keys():
            refuse(f"{self._role} would have other packets")
        stored = {id: put(encode(packet)) for id, packet in packets.items()}
        return old.opened.model_copy(update={"terms": put(encode(terms)), "packets": stored})

    def _event(self, event: Event) -> Event:
        copier, new = self._copier, self._state
        if isinstance(event, Opened):
            return new.opened
        if isinstance(event, Answered) and event.attempts:
            request = copier.writer.put(new.request((event.packet, event.reviewer)))
            role = f"of {event.reviewer} on {event.packet}"
            earlier = tuple(copier.exchange(each, role, request) for each in event.earlier)
            exchange = event.exchange and copier.exchange(event.exchange, role, request)
            event = event.model_copy(update={"exchange": exchange, "earlier": earlier})
        elif isinstance(event, Imported):
            sheet = copier.copy(event.sheet, f"sheet of {event.reviewer}", copier.texts.data)
            event = event.model_copy(update={"sheet": sheet})
        elif isinstance(event, Closed):
            event = event.model_copy(update={"outcome": copier.writer.put(encode(self._outcome()))})
        new.apply(event)
        return event

    def _outcome(self) -> Outcome:
        old, judgments = self._original.outcome(), self._state.judgments()
        for before, after in zip(old.judgments, judgments, strict=True):
            for name, verdict in before.verdicts.items():
                if name not in after.verdicts or after.verdicts[name].value != verdict.value:
                    refuse(f"the judgment of {before.reviewer} on {name} of {before.episode} in {self._role}")
        conduct = old.conduct and self._conduct(old.conduct)
        return Outcome(judgments=judgments, conduct=conduct).as_sealed(self._original.terms)

    def _conduct(self, old: Conduct) -> Conduct:
        if (new := self._state.conduct()) is not None:
            if [(f.rule, f.call) for f in new.flags] != [(f.rule, f.call) for f in old.flags]:
                refuse(f"the flags of {self._role}")
            return new
        # A quote may come from HOME, or be a secret that was cut too short to recognise.
        text = self._copier.texts.text
        flags = tuple(
            flag.model_copy(update={"quote": "", "detail": text(flag.detail)}) for flag in old.flags
        )
        return old.model_copy(update={"flags": flags})
