import ctypes
import signal
import time

import pytest

from workbench.compute.jobs import Job


@pytest.fixture(autouse=True)
def default_interrupt_handler():
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous_handler)


def interrupt_in_ctypes_callback():
    ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal.SIGINT))()


def test_discarded_interrupt_is_redelivered():
    completed_steps = []
    with pytest.raises(KeyboardInterrupt), Job().report_compilation():
        interrupt_in_ctypes_callback()
        for step in range(1000):
            time.sleep(0.01)
            completed_steps.append(step)
    assert len(completed_steps) < 1000


def test_error_after_discarded_interrupt_becomes_interrupt():
    with pytest.raises(KeyboardInterrupt), Job().report_compilation():
        interrupt_in_ctypes_callback()
        raise RuntimeError("no compiled object yet")
