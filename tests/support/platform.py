"""Spares each lab the container of the marker test: their scratch folders all lie side by side."""

from contextlib import closing
from functools import cache

from sealrun.base.settings import Settings
from sealrun.runtime.engine.docker_engine import Engine
from sealrun.runtime.images.base_image import base_image
from sealrun.runtime.platform import find_platform, remember


@cache
def _platform_under(folder):
    settings = Settings(scratch=folder / "marker-test", transport="auto")
    with closing(Engine.connect()) as engine:
        return find_platform(engine, settings, base_image(engine, settings, print).id)


def vouch_for(lab):
    lab.scratch.mkdir()
    with closing(Engine.connect()) as engine:
        remember(engine, lab.settings, _platform_under(lab.root.parent))
