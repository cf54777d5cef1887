"""Run tasks off the GUI thread. All results return through `MainThreadDispatcher`."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import shiboken6
from PySide6.QtCore import QCoreApplication, QEvent, QEventLoop, QObject, Qt, Signal

from ui.widgets.formatting import format_progress
from ui.widgets.unhandled_errors import describe_internal_error
from workbench.compute.compilation_events import register_listener
from workbench.compute.jobs import COMPILING_STAGE, Job, Progress, count_available_cores
from workbench.compute.progress_steps import StepCounter
from workbench.core.errors import Cancelled, WorkbenchError, format_error

Task = Callable[[Job], Any]
ResultCallback = Callable[[Any], object]
ErrorCallback = Callable[[str], object]

MAX_WORKER_THREADS = 32  # exceeds the number of views, so that no task waits for a thread
MAX_PRIORITY_SECONDS = 0.5  # longest pause of low-priority tasks for one urgent task


class _PriorityGate:
    """Pauses low-priority tasks while an urgent one runs, so that it gets the GIL."""

    def __init__(self) -> None:
        self._holder_count = 0
        self._deadline = 0.0
        self._released = threading.Event()
        self._released.set()

    def acquire_priority(self) -> None:
        self._holder_count += 1
        self._deadline = time.monotonic() + MAX_PRIORITY_SECONDS
        self._released.clear()

    def schedule_release(self) -> None:
        """Release after one event loop iteration, in which views may acquire priority again."""
        call_later(_get_dispatcher(), self._release_priority)

    def _release_priority(self) -> None:
        self._holder_count -= 1
        if not self._holder_count:
            QCoreApplication.sendPostedEvents(None, QEvent.Type.UpdateRequest)  # Qt paints last
            self._released.set()

    def wait_for_release(self) -> None:
        self._released.wait(max(self._deadline - time.monotonic(), 0))


_priority_gate = _PriorityGate()


class LowPriorityJob(Job):
    def raise_if_cancelled(self) -> None:
        _priority_gate.wait_for_release()
        super().raise_if_cancelled()


class MainThreadDispatcher(QObject):
    _callback_posted = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.pending_count = 0
        self.compiling_threads: set[int] = set()  # thread ids
        self.pool = ThreadPoolExecutor(MAX_WORKER_THREADS, "background")
        self._callback_posted.connect(self._run_callback, Qt.ConnectionType.QueuedConnection)

    def post_callback(self, owner: QObject, callback: Callable[[], object]) -> None:
        self._callback_posted.emit((owner, callback))

    def _run_callback(self, message: tuple[QObject, Callable[[], object]]) -> None:
        owner, callback = message
        try:
            if shiboken6.isValid(owner):
                callback()
        finally:
            self.pending_count -= 1


@cache
def _get_dispatcher() -> MainThreadDispatcher:
    return MainThreadDispatcher()


def call_later(owner: QObject, callback: Callable[[], object]) -> None:
    """Run `callback` in the next event loop iteration, if `owner` still exists."""
    _get_dispatcher().pending_count += 1
    _get_dispatcher().post_callback(owner, callback)


@contextmanager
def prioritize_drawing() -> Iterator[None]:
    """Delay tasks submitted in the block until the urgent views that it triggers are drawn."""
    _priority_gate.acquire_priority()
    try:
        yield
    finally:
        _priority_gate.schedule_release()


def is_compiling() -> bool:
    return bool(_get_dispatcher().compiling_threads)


def _submit_task(
    pool: ThreadPoolExecutor,
    owner: QObject,
    task: Callable[[], Any],
    on_finished: Callable[..., object],
    urgent: bool,
) -> None:
    dispatcher = _get_dispatcher()
    dispatcher.pending_count += 1 + urgent
    if urgent:
        _priority_gate.acquire_priority()

    def run_task() -> None:
        outcome: tuple[Any, Exception | None]
        if not urgent:
            _priority_gate.wait_for_release()
        try:
            with _track_compilation(dispatcher.compiling_threads):
                outcome = task(), None
        except Exception as error:
            outcome = None, error
        dispatcher.post_callback(owner, lambda: on_finished(*outcome))
        if urgent:
            dispatcher.post_callback(dispatcher, _priority_gate.schedule_release)

    pool.submit(run_task)


@contextmanager
def _track_compilation(compiling_threads: set[int]) -> Iterator[None]:
    thread_id = threading.get_ident()
    try:
        with register_listener(
            lambda busy: (compiling_threads.add if busy else compiling_threads.discard)(thread_id)
        ):
            yield
    finally:
        compiling_threads.discard(thread_id)


def _report_error(error: Exception, on_error: ErrorCallback) -> None:
    if isinstance(error, WorkbenchError | OSError):
        on_error(format_error(error))
    elif isinstance(error, MemoryError):
        on_error("There is not enough memory for that.")
    else:
        on_error(describe_internal_error(error))
        sys.excepthook(type(error), error, error.__traceback__)


class LatestTaskRunner(QObject):
    """Runs one task at a time. A new task cancels the previous one, whose result is dropped."""

    busy_changed = Signal(bool)

    def __init__(
        self,
        parent: QObject,
        on_error: ErrorCallback,
        threads: int | None = None,
        urgent: bool = False,
    ) -> None:
        """`urgent` marks short tasks whose result the user is waiting to see."""
        super().__init__(parent)
        self._urgent = urgent
        self.progress = Progress("")
        self.scheduler = ""
        self._on_error = on_error
        self._thread_count = threads or max(count_available_cores() - 1, 1)
        self._job: Job | None = None
        self._result_needed = False
        self._pending: tuple[Task, ResultCallback] | None = None

    @property
    def progress_text(self) -> str:
        return format_progress(Progress(COMPILING_STAGE) if is_compiling() else self.progress)

    @property
    def busy(self) -> bool:
        return self._job is not None

    def submit_task(self, task: Task, on_done: ResultCallback) -> None:
        self.cancel_task()
        self._pending = task, on_done
        if not self.busy:
            self._start_pending()
            self.busy_changed.emit(True)

    def cancel_task(self) -> None:
        self._pending = None
        self._result_needed = False
        if self._job:
            self._job.cancel()

    def _start_pending(self) -> None:
        assert self._pending
        (task, on_done), self._pending = self._pending, None
        self.progress = Progress("")
        self._result_needed = True
        job_class = Job if self._urgent else LowPriorityJob
        steps = StepCounter()
        self._job = job = job_class(
            self._thread_count, lambda state: setattr(self, "progress", steps.label_progress(state))
        )
        job.scheduler = self.scheduler
        self.destroyed.connect(job.cancel)
        _submit_task(
            _get_dispatcher().pool,
            self,
            partial(task, job),
            partial(self._finish_task, on_done),
            self._urgent,
        )

    def _finish_task(self, on_done: ResultCallback, result: Any, error: Exception | None) -> None:
        assert self._job
        self.destroyed.disconnect(self._job.cancel)
        self._job = None
        if self._pending:
            self._start_pending()
            return
        self.busy_changed.emit(False)
        if self._result_needed and error is None:
            on_done(result)
        elif self._result_needed and error and not isinstance(error, Cancelled):
            _report_error(error, self._on_error)


class SerialTaskQueue(QObject):
    """Runs every task, in submission order."""

    def __init__(self, parent: QObject, on_error: ErrorCallback, urgent: bool = False) -> None:
        super().__init__(parent)
        self.pending_count = 0
        self._urgent = urgent
        self._on_error = on_error
        self._pool = ThreadPoolExecutor(1, "in order")

    def submit_task(
        self,
        task: Callable[[], Any],
        on_done: ResultCallback,
        on_error: ErrorCallback | None = None,
    ) -> None:
        def finish_task(result: Any, error: Exception | None) -> None:
            self.pending_count -= 1
            if error:
                _report_error(error, on_error or self._on_error)
            else:
                on_done(result)

        self.pending_count += 1
        _submit_task(self._pool, self, task, finish_task, self._urgent)


def is_idle_within(seconds: float) -> bool:
    try:
        wait_until_idle(seconds)
    except TimeoutError:
        return False
    return True


def wait_until_idle(timeout: float | None = None) -> None:
    """Process events until all tasks have finished, or raise after `timeout` seconds."""
    start_time = time.monotonic()
    QCoreApplication.processEvents()
    while _get_dispatcher().pending_count:
        if timeout and time.monotonic() - start_time > timeout:
            raise TimeoutError(f"Background tasks did not finish within {timeout} s.")
        time.sleep(0.002)
        QCoreApplication.processEvents(QEventLoop.ProcessEventsFlag.AllEvents)
    QCoreApplication.processEvents()
