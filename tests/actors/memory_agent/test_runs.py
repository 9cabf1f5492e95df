import json

import pytest

from sealrun.errors import InputError
from sealrun.study.loader import load_study
from tests.support.forgery import Forgery
from tests.support.lab import calls, task

PAGE = {"id": "m1", "title": "t", "summary": "s", "body": "数据库端口是5433", "role": "user"}


def write(lab, arms, **settings):
    lab.file("files/context.json", json.dumps({"summary": None, "recent": [], "pages": [PAGE]}))
    providers = lab.script(
        {
            "when": {"offers": "memory_search"},
            "tool": {"name": "memory_search", "arguments": {"query": "端口"}},
        },
        {"when": {"outputs": "[m1]", "last_output": "Denied"}, "say": "ok"},
    )
    actor = {"cli": "memory-agent", "model": "m", "provider": "main", "settings": settings}
    arms = {name: {"actor": {"settings": own}} for name, own in arms.items()}
    lab.write(actor=actor, providers=providers, arms=arms, files="files", tasks=[task(prompt="端口?")])


@pytest.mark.engine
def test_both_formats_run_in_a_container_and_a_forged_limit_or_denial_fails_verify(lab):
    write(lab, {name: {"format": name} for name in ("chat", "messages")}, memory="pager-read", tool_rounds=2)
    results = lab.run()
    assert [call.response for call in calls(results)] == ["ok", "ok"]

    forgery = Forgery(lab, results.bundle)
    forgery.freeze["manifest"]["actor"]["settings"]["tool_rounds"] = 1
    assert forgery.problems().count("request 4 is past the limit of 1 tool rounds") == 2

    forgery = Forgery(lab, results.bundle)
    for events in forgery.chains.values():
        (last,) = [event["exchanges"][-1] for event in events if event.get("exchanges")]
        last["request"] = forgery.put(
            lab.read(last["request"], results.bundle).replace(b"Denied:", b"Result:")
        )
    assert forgery.problems().count("request 4 does not deny every call") == 2


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("tool_round", 1, "Did you mean `tool_rounds`"),
        ("memory", "all", "'pager-read'"),
        ("pager_tokens", -1, "greater than or equal to 0"),
        ("max_tokens", True, "valid integer"),
        ("temperature", "hot", "valid number"),
        ("extra", {"stream": True}, "decides `stream` itself"),
        ("examples", [{"tool": "memory_open"}], "examples.0.question"),
    ],
)
@pytest.mark.parametrize("in_arm", [False, True])
def test_a_bad_setting_is_refused_at_its_line(lab, key, value, message, in_arm):
    write(lab, {"a": {key: value} if in_arm else {}}, **{} if in_arm else {key: value})
    lines = (lab.study / "study.yaml").read_text().splitlines()
    line = next(n for n, text in enumerate(lines, 1) if f'"{key}"' in text)
    with pytest.raises(InputError, match=f"study.yaml:{line}: .*{message}"):
        load_study(lab.study)


def test_an_arms_settings_are_merged_over_the_studys(lab):
    write(lab, {"a": {"memory": "pager"}}, memory="archive", max_tokens=9)
    assert load_study(lab.study).manifest.actor_of("a").settings == {"memory": "pager", "max_tokens": 9}


@pytest.mark.engine
def test_a_reasoning_model_is_sent_only_the_fields_that_it_takes(lab, upstream):
    lab.file("files/context.json", json.dumps({"summary": None, "recent": [], "pages": [PAGE]}))
    actor = {"cli": "memory-agent", "model": "gpt-5.5", "provider": "main"}
    assert lab.run(actor=actor, providers=upstream.providers, files="files").arms["only"].passed == 1
    limits = {"max_tokens", "max_completion_tokens", "temperature"} & upstream.requests[0].body.keys()
    assert limits == {"max_completion_tokens"}
