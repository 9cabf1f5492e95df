from tests.support.runtime_fixtures import base, call, engine, machine_settings, sandbox, shell_layer

__all__ = ["base", "call", "engine", "machine_settings", "sandbox", "shell_layer"]
