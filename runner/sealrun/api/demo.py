"""The demo: a bundled study that needs no key."""

from sealrun.api import plans, reviews, runs
from sealrun.api.context import Context
from sealrun.base.bundled import folder
from sealrun.base.wording import command_line
from sealrun.errors import NotReadyError
from sealrun.runtime.engine.docker_engine import Engine


def require_engine() -> None:
    """Raises `NoEngineError` if no container engine answers."""
    Engine.connect().close()


def run(context: Context, jobs: int | None) -> runs.Ended:
    """Run the retention study on its scripted model."""
    return runs.run(context, plans.load(context, folder("manifests") / "retention"), jobs)


def judge(context: Context, run: str) -> None:
    """Review and audit the demo's run. Raises `NotReadyError` if either pauses."""
    for request in (reviews.Request("review"), reviews.Request("audit")):
        if pause := reviews.judge(context, run, request).pause:
            again = command_line(request.kind, run, store=context.store)
            raise NotReadyError(f"The {request.kind} is paused: {pause}. Go on with: {again}")
