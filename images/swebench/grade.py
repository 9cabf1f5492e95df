"""The check of a SWE-bench instance: runs its test script in the workspace, and judges the log.

The log goes to stderr, the verdict to stdout, and the named tests to a JUnit report. It runs on Python 3.7.
"""

from __future__ import annotations

import json
import os
import select
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

from resolution import BrokenEnvironmentError, Instance, Resolution, resolve
from starting_files import Repository

REPORT = Path(".swebench-report.xml")
# sealrun flags a check that exits so, and `validate` says that it cannot run.
CANNOT_RUN = 127
_MOST_LISTED = 10


def main() -> int:
    own = Path(__file__).parent
    instance = Instance(**json.loads((own / "instance.json").read_bytes()))
    # The code under test is not to learn which names would pass for a fix.
    (own / "instance.json").unlink()
    try:
        repository = Repository(own / "index")
        start = repository.starting_commit()
        if (own / "test.patch").read_bytes().strip():
            repository.restore(start, own / "test.patch")
        resolution = resolve(instance, _run(own / "eval.sh", start))
    except BrokenEnvironmentError as error:
        _say(f"No test result: {error}. The environment may be broken, so this says nothing of the fix.")
        return CANNOT_RUN
    _write_report(resolution)
    _summarise(resolution)
    return 0 if resolution.is_resolved else 1


def _run(script: Path, start: str) -> str:
    """The script's output. It is passed on as it comes, so that a check that times out has its log."""
    # With no network, pip's further attempts would only wait.
    env = {**os.environ, "STARTING_COMMIT": start, "PIP_RETRIES": "0", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    command, log = ["bash", "-uxo", "pipefail", str(script)], bytearray()
    try:
        process = subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    except OSError as error:
        raise BrokenEnvironmentError(f"bash cannot be started: {error.strerror}") from None
    assert process.stdout
    while True:
        # A server that a test left running keeps the pipe open, so its end is not waited for.
        has_ended = process.poll() is not None
        if select.select([process.stdout], [], [], 0 if has_ended else 0.2)[0]:
            # No pipe holds more than this, so one read after the end gets all that the script wrote.
            chunk = os.read(process.stdout.fileno(), 1 << 20)
            has_ended = has_ended or not chunk
            log += chunk
            sys.stderr.buffer.write(chunk)
            sys.stderr.buffer.flush()
        if has_ended:
            return log.decode(errors="replace")


def _write_report(resolution: Resolution) -> None:
    suite = ElementTree.Element("testsuite", name="swebench")
    for test in resolution.tests:
        case = ElementTree.SubElement(suite, "testcase", classname=test.group, name=_printable(test.name))
        if not test.holds:
            ElementTree.SubElement(case, "failure", message=_printable(test.status or "not in the log"))
        elif test.status == "SKIPPED" and test.group == "PASS_TO_PASS":
            ElementTree.SubElement(case, "skipped")
    if resolution.objection:
        case = ElementTree.SubElement(suite, "testcase", classname="log", name="counts")
        ElementTree.SubElement(case, "failure", message=_printable(resolution.objection))
    REPORT.write_bytes(ElementTree.tostring(suite, encoding="utf-8"))


def _printable(text: str) -> str:
    """XML has no way to hold a control character."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def _summarise(resolution: Resolution) -> None:
    for test in [test for test in resolution.tests if not test.holds][:_MOST_LISTED]:
        _say(f"{test.name}: {test.status or 'not in the log'}")
    for group in ("FAIL_TO_PASS", "PASS_TO_PASS"):
        held = [test.holds for test in resolution.tests if test.group == group]
        _say(f"{group}: {sum(held)} of {len(held)} hold.")
    if resolution.objection:
        _say(resolution.objection)
    _say("Resolved." if resolution.is_resolved else "Not resolved.")


def _say(line: str) -> None:
    """As UTF-8, whatever the image's locale."""
    sys.stdout.buffer.write(f"{line}\n".encode(errors="replace"))


if __name__ == "__main__":
    sys.exit(main())
