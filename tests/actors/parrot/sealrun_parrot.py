"""An adapter for the small CLI in the file `parrot`."""

from sealrun.actors.interface import GATEWAY, Adapter, CliFiles, Invocation, Output
from sealrun.base.json_values import load, text
from sealrun.study.actor_kinds import Package
from sealrun.wire.traffic_rules import TrafficRules, VolatileText


class CarelessParrot(Adapter):
    """The least that runs."""

    package = Package("parrot-cli", folder="parrot", binary="parrot", version_pattern=r"^parrot (\S+)")

    def invocation(self, actor, executable):
        return Invocation(argv=(executable, GATEWAY, actor.model))

    def read_output(self, stdout):
        return Output(response=text(load(b"".join(stdout)), "answer"))


class Parrot(CarelessParrot):
    files = CliFiles(instructions=("PARROT.md",))
    streams = "events"
    traffic = TrafficRules(
        volatile_text=(VolatileText("perch", r"Perch ([0-9a-f]{16})"),), identity_fields=("owner",)
    )
