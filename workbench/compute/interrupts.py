"""Handling of Ctrl+C and SIGTERM."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

REDELIVERY_DELAY_SECONDS = 0.05  # lets the main thread leave the callback that discarded it


@contextmanager
def propagate_interrupts() -> Iterator[None]:
    """End the block with `KeyboardInterrupt` after Ctrl+C, even if the exception is discarded.

    Python discards exceptions in finalizers and ctypes callbacks, and numba's compiler runs many.
    """
    previous_handler, previous_hook = signal.getsignal(signal.SIGINT), sys.unraisablehook
    if threading.current_thread() is not threading.main_thread() or not callable(previous_handler):
        yield
        return
    is_interrupted = False
    timers: list[threading.Timer] = []

    def handle_signal(signal_number: int, frame: FrameType | None) -> None:
        nonlocal is_interrupted
        try:
            previous_handler(signal_number, frame)
        except KeyboardInterrupt:
            is_interrupted = True
            raise

    def handle_unraisable(unraisable: "sys.UnraisableHookArgs") -> None:
        if not issubclass(unraisable.exc_type, KeyboardInterrupt):
            previous_hook(unraisable)
            return
        timer = threading.Timer(REDELIVERY_DELAY_SECONDS, signal.raise_signal, [signal.SIGINT])
        timers.append(timer)
        timer.start()

    signal.signal(signal.SIGINT, handle_signal)
    sys.unraisablehook = handle_unraisable
    try:
        yield
    except Exception:  # a callback that was cut short can cause any other error
        if not is_interrupted:
            raise
    finally:
        for timer in timers:
            timer.cancel()
        sys.unraisablehook = previous_hook
        signal.signal(signal.SIGINT, previous_handler)
    if is_interrupted:
        raise KeyboardInterrupt


def install_termination_handlers(clean_up: Callable[[], object]) -> None:
    """Call `clean_up` on SIGTERM and SIGHUP, and then terminate as usual."""

    def handle_signal(signal_number: int, _: FrameType | None) -> None:
        clean_up()
        signal.signal(signal_number, signal.SIG_DFL)
        signal.raise_signal(signal_number)

    for signal_number in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(signal_number) == signal.SIG_DFL:  # nohup ignores SIGHUP
            signal.signal(signal_number, handle_signal)
