"""Takes one chain as far as it can go, one journal entry at a time."""

from collections.abc import Callable

from sealrun.evidence.entries import Call, Event, Receipt
from sealrun.scoring.chain import ChainState
from sealrun.scoring.document import EpisodeResult
from sealrun.store.checkout import remove_folder
from sealrun.study.schedule import Chain
from sealrun.supervisor.calls import Caller
from sealrun.supervisor.checks import run_check
from sealrun.supervisor.context import Context


def run_chain(context: Context, chain: Chain, finished: Callable[[EpisodeResult], None]) -> None:
    evidence = context.evidence
    journal = evidence.journal(chain)
    state = ChainState(evidence.study, chain, journal.events)

    def record(event: Event) -> None:
        episode = state.episode
        journal.append(evidence.backend, evidence.prefix(chain), event)
        state.apply(event)
        if isinstance(event, Receipt):
            context.brake.observe(episode.calls[-1])
        if episode.outcome.status != "pending":
            finished(episode.result())

    caller = Caller(context, chain, state.derived, record)
    while (step := state.next_step) is not None:
        if state.open:
            caller.recover(state.open)
        elif not isinstance(step, Call):
            run_check(context, chain, step, state.derived, record)
        elif context.brake.reason is None:
            caller.make(step)
        else:
            break
    remove_folder(context.folder.chain(chain.id))
