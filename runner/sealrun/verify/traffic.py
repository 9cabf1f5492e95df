"""Checks what only the gateway writes, which an honest run therefore cannot get wrong."""

from collections.abc import Iterator
from datetime import datetime

from sealrun.actors.interface import Observed
from sealrun.actors.registry import adapter_for
from sealrun.base.records import Digest
from sealrun.base.wording import all_of
from sealrun.scoring.calls.finished_call import FinishedCall
from sealrun.scoring.chain import ChainState
from sealrun.study.frozen.frozen_study import FrozenStudy
from sealrun.verify.findings import Findings
from sealrun.wire.exchange import read_request
from sealrun.wire.faults.classification import is_answered
from sealrun.wire.messages import Request

# Who had each first: a conversation, by its id, and an exchange, by its start, its length and its request.
Sightings = dict[str | tuple[datetime, float | None, Digest], str]


class TrafficCheck:
    """Reports recorded exchanges that the freeze does not allow, or that are copies of others."""

    def __init__(self, study: FrozenStudy, findings: Findings, firsts: Sightings | None = None) -> None:
        self._study, self._findings = study, findings
        self._firsts = {} if firsts is None else firsts

    def check(self, state: ChainState) -> None:
        for episode in state.episodes:
            for call in episode.calls:
                name = call.call.id
                self._findings.problems.extend(f"{name}: {text}" for text in self._problems(state, call))
                if conversation := call.output.conversation:
                    first = self._firsts.setdefault(conversation, episode.id)
                    # A warning, because the id comes from stdout, which the actor can write to.
                    if first != episode.id:
                        self._findings.warnings.append(f"{name}: it shares its conversation with {first}")

    def _problems(self, state: ChainState, call: FinishedCall) -> Iterator[str]:
        models = self._study.actors[state.chain.arm].models
        if (call.receipt.gateway == "none") != (self._study.provider(state.chain.arm) is None):
            yield "its receipt and the freeze disagree on whether it had a provider"
        for number, (exchange, reply, *_) in enumerate(call.traffic.attempts, 1):
            key = (exchange.started, exchange.seconds, exchange.request)
            if (first := self._firsts.setdefault(key, call.call.id)) != call.call.id:
                yield f"request {number} is a copy of one that {first} made"
            request = read_request(exchange, self._study.objects.read(exchange.request))
            if models and (asked := request and request.model) not in models:
                allowed = all_of(models)
                yield f"request {number} asked for the model {asked}, but the study allows only {allowed}"
            if exchange.withheld and not self._study.retry_seconds(state.chain.arm):
                yield f"request {number} was kept from the actor, but the study allows no retries"
            elif exchange.withheld and is_answered(exchange, reply):
                yield f"request {number} was answered, and yet kept from the actor"
        yield from self._audit(state, call)

    def _audit(self, state: ChainState, call: FinishedCall) -> Iterator[str]:
        actor = self._study.actors[state.chain.arm]
        # A generator, so that no request is read for an adapter that has no rules of its own.
        yield from adapter_for(actor).audit(actor, self._observed(call))

    def _observed(self, call: FinishedCall) -> Iterator[Observed]:
        for exchange, reply in call.traffic.forwarded:
            body = self._study.objects.read(exchange.request)
            yield Observed(exchange, body, read_request(exchange, body) or Request(), reply)
