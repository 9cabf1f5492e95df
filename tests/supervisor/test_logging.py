import logging
import re

import pytest

from tests.support.lab import asking, task

pytestmark = pytest.mark.engine


def test_a_run_logs_each_step_in_order_and_no_key_or_prompt(lab, upstream, caplog, monkeypatch):
    monkeypatch.setenv("KEY", "a-key-for-this-test")
    caplog.set_level(logging.DEBUG, "sealrun")
    lab.run(
        actor=asking(),
        providers={"main": {"base_url": upstream.base_url, "key_env": "KEY"}},
        tasks=[task(prompt="A private prompt.", checks=[{"id": "c", "run": ["true"]}])],
    )
    steps = ("Freezing", "Pinning", "Froze", "intent", "starting", "receipt", "Removed", "check c", "Sealing")
    assert re.search(".*".join(steps), caplog.text, re.DOTALL)
    assert not re.search("a-key-for|private prompt", caplog.text)
    # Python prints a warning even where no handler is set up.
    assert max(record.levelno for record in caplog.records) == logging.INFO
