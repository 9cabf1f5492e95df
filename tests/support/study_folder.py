"""Writes small studies for the tests of loading."""

import json

import pytest

from sealrun.errors import InputError
from sealrun.study.loader import load_study

CHECK = {"id": "c", "response_contains": "ok"}
TASK = {"id": "t", "prompt": "Go.", "checks": [CHECK]}
CODEX = {"cli": "codex", "version": "0.162.0", "model": "gpt-5.5", "provider": "main"}
LIVE = {"main": {"base_url": "http://127.0.0.1:1/v1"}}
YAML = """\
format: 1
name: small
actor: {cli: command, command: [cat]}
arms:
  plain:
tasks:
  - id: t
    prompt: Go.
    checks: [{id: c, response_contains: ok}]
"""


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def study(folder, contents=None, **keys):
    actor = {"cli": "command", "command": ["cat"]}
    manifest = {"format": 1, "name": "small", "actor": actor, "arms": {"only": {}}, "tasks": [TASK], **keys}
    return write(folder, {"study.yaml": json.dumps(manifest, indent=1), **(contents or {})})


def problems(folder):
    with pytest.raises(InputError) as caught:
        load_study(folder)
    return str(caught.value).splitlines()
