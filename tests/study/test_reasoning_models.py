import pytest

from sealrun.study.reasoning_models import refuses_max_tokens, refuses_temperature


@pytest.mark.parametrize(
    ("model", "max_tokens", "temperature"),
    [
        ("gpt-5.5", True, True),
        ("openai/gpt-5-mini", True, True),
        ("o3", True, True),
        ("gpt-4.1", False, False),
        ("gpt-35-turbo", False, False),
        ("olmo-2", False, False),
        ("claude-opus-4-7", False, True),
        ("claude-sonnet-4-6", False, False),
        ("claude-sonnet-4-20250514", False, False),
    ],
)
def test_what_each_model_refuses(model, max_tokens, temperature):
    assert (refuses_max_tokens(model), refuses_temperature(model)) == (max_tokens, temperature)
