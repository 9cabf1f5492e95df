"""The `command` actor: the prompt is its stdin, and its stdout is the response."""

from collections.abc import Iterable

from sealrun.actors.adapter import GATEWAY, PLACEHOLDER_KEY, Invocation, Output
from sealrun.actors.trace import Trace
from sealrun.study.manifest.actor import Actor

# Checks search the whole stream. Only this much of it is held as text.
KEPT_BYTES = 1 << 20


class Command:
    packaged = False

    def invocation(self, actor: Actor, executable: str) -> Invocation:
        gateway = {
            "OPENAI_BASE_URL": f"{GATEWAY}/v1",
            "OPENAI_API_KEY": PLACEHOLDER_KEY,
            "ANTHROPIC_BASE_URL": GATEWAY,
            "ANTHROPIC_API_KEY": PLACEHOLDER_KEY,
        }
        return Invocation(
            argv=(*(actor.command or ()), *(actor.args or ())), env=gateway if actor.provider else {}
        )

    def read_output(self, stdout: Iterable[bytes]) -> Output:
        kept, size = bytearray(), 0
        # Read to the end even so, because that is where the stream's digest is checked.
        for chunk in stdout:
            kept += chunk[: KEPT_BYTES - len(kept)]
            size += len(chunk)
        return Output(response=kept.decode(errors="replace"), cut=size > KEPT_BYTES)

    def read_trace(self, trace: Iterable[bytes]) -> Trace:
        return Trace()

    def is_trace(self, path: str) -> bool:
        return False
