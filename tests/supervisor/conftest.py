from tests.support.runtime_fixtures import base, engine, machine_settings

__all__ = ["base", "engine", "machine_settings"]
