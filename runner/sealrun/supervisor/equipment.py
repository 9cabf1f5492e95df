"""Gets what a freeze pins onto this machine."""

from pathlib import Path

from sealrun.runtime.tools import tool_folder
from sealrun.study.frozen import FrozenStudy
from sealrun.supervisor.machine import Machine


def obtain_tools(machine: Machine, study: FrozenStudy) -> dict[str, Path]:
    """The CLIs' folders, by arm."""
    pins = {arm: launch.tool for arm, launch in study.freeze.launches.items() if launch.tool}
    folders = {pin: tool_folder(machine.settings, pin, machine.say) for pin in set(pins.values())}
    return {arm: folders[pin] for arm, pin in pins.items()}
