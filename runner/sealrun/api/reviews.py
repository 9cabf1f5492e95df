"""Has a sealed run reviewed or audited. It needs no engine."""

from sealrun.api.context import Context
from sealrun.review.operations import Ended, review
from sealrun.review.operations import Request as Request
from sealrun.review.operations import Sheet as Sheet
from sealrun.supervisor.calls.scratch import Scratch


def judge(context: Context, ref: str, request: Request) -> Ended:
    """Open or continue the review or audit that `request` asks for. Once whole, it is sealed as a child."""
    return review(context.catalog(), Scratch(context.settings.scratch), ref, request, context.say)
