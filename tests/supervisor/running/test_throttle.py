from contextlib import ExitStack

from sealrun.gateway.routes import Wait
from sealrun.supervisor.running.throttle import Throttle

LIMITED = Wait(reason="the provider answered 429", seconds=2, rate_limited=True)


class Clock:
    now = 0

    def __call__(self):
        return self.now


def throttle_after(waits, seconds_apart):
    said, clock = [], Clock()
    throttle = Throttle(said.append, clock)
    with ExitStack() as calls:
        for _ in range(4):
            calls.enter_context(throttle.slot(lambda: False))
        for wait in waits:
            throttle.note(wait)
            clock.now += seconds_apart
    return throttle, clock, said


def test_sustained_rate_limits_halve_the_calls_once_and_calm_brings_them_back():
    throttle, clock, said = throttle_after([LIMITED] * 9, 1)
    assert said == [
        "Asking again in 2.0 s, because the provider answered 429",
        "The provider keeps limiting the rate, so calls now run 2 at a time.",
    ]
    found = []
    for _ in range(3):
        with throttle.slot(lambda: False):
            found.append(throttle.most)
        clock.now += 60
    assert found == [2, 3, None]


def test_a_call_waits_while_the_slots_are_full():
    throttle, asked = throttle_after([LIMITED] * 3, 1)[0], []
    with ExitStack() as calls:
        for number in (1, 2, 3):
            # A call that waits keeps asking whether the run is stopping.
            calls.enter_context(throttle.slot(lambda number=number: asked.append(number) or len(asked) > 1))
    assert asked == [3, 3]


def test_rare_rate_limits_and_other_faults_slow_nothing():
    assert throttle_after([LIMITED] * 9, 40)[0].most is None
    assert throttle_after([LIMITED.model_copy(update={"rate_limited": False})] * 9, 1)[0].most is None
