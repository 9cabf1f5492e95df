import json

from sealrun.actors.registry import traffic_rules
from sealrun.wire.matching.live_names import renamed
from sealrun.wire.matching.volatile import agreement, normal_text

RULES = traffic_rules()


def test_a_number_or_a_word_is_renamed_only_where_it_is_given_as_a_name():
    said = {"text": "Use Newton's method on port 8080.", "arguments": '{"session_id":8080}'}
    live = json.loads(renamed(json.dumps(said).encode(), {"8080": "4242", "Newton": "Euler"}, RULES))
    assert live == said | {"arguments": '{"session_id":4242}'}


def test_output_that_happens_to_follow_a_process_id_or_a_timing_still_differs():
    for text in ("Process running with session ID {0}\ntotal={0}", "3 tests failed in {0}s"):
        assert (
            agreement(normal_text(text.format(1000), RULES), normal_text(text.format(4242), RULES), {}, RULES)
            is None
        )
