import signal
import threading
import time

import pytest

from sealrun.supervisor.running.signals import in_threads, on_signals


def test_signals_that_reach_a_working_thread_are_handled_while_it_works():
    first, second, handled = threading.Event(), threading.Event(), []

    def work(event):
        # So that the main thread is asleep.
        time.sleep(0.05)
        signal.pthread_kill(threading.get_ident(), signal.SIGTERM)
        handled.append(event.wait(20))

    with on_signals(lambda _: first.set(), lambda _: second.set()):
        in_threads(work, [first, second], 1)
    assert handled == [True, True]


def test_results_come_in_the_order_of_the_items():
    assert in_threads(lambda seconds: time.sleep(seconds) or seconds, [0.05, 0], 2) == [0.05, 0]


def test_an_error_in_a_thread_is_raised():
    with pytest.raises(ZeroDivisionError):
        in_threads(lambda number: 1 / number, [1, 0, 2], 2)
