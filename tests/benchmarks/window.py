"""How quickly the window answers on a large project of clones, which is copied and not changed.

xvfb-run -s "-screen 0 1366x768x24" uv run python -m tests.benchmarks.window PROJECT [PART...]

The parts are launch, frames, edits, files, cancel and job; the last builds the whole map again.
Each time is given by the clock, and as CPU time, which other programs do not lengthen.
"""

import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
from PySide6.QtCore import QEventLoop, QPoint, QPointF, Qt, QTimer
from PySide6.QtGui import QKeySequence, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.ui import gui_driver as user
from workbench.compute.jobs import Job
from workbench.services.export_map import export

ROUNDS = 3
FIRST_VIEW = """
import contextlib, os, time
from ui.views.contig.canvas import ContigCanvas
from workbench.services import precompile
from workbench.cli.main import main

def paint(self, event, paint=ContigCanvas.paintEvent):
    paint(self, event)
    if self.group_layout:
        print(time.time(), time.process_time(), flush=True)
        os._exit(0)

ContigCanvas.paintEvent = paint
precompile.precompile_in_background = contextlib.nullcontext  # it would outlive this process
main()
"""


def print_times(label, times):
    """`times` holds pairs of clock and CPU seconds."""
    (clock, cpu), (worst, worst_cpu) = (f(times, axis=0) * 1000 for f in (np.median, np.max))
    print(
        f"{label:<42} median {clock:6.0f} ms ({cpu:5.0f} CPU)   worst {worst:6.0f} ms "
        f"({worst_cpu:5.0f} CPU)   n={len(times)}",
        flush=True,
    )


def read_clocks():
    return np.array([time.perf_counter(), time.process_time()])


def wait_until(condition, timeout_seconds=1800):
    """In the event loop, as the program itself waits; then until the window is painted."""
    loop, poll = QEventLoop(), QTimer(interval=2)
    deadline = time.monotonic() + timeout_seconds
    poll.timeout.connect(lambda: (condition() or time.monotonic() > deadline) and loop.quit())
    poll.start()
    loop.exec()
    poll.stop()
    assert condition()
    QApplication.processEvents()


def run_timed(action, condition=None):
    start_time = read_clocks()
    action()
    wait_until(condition) if condition else QApplication.processEvents()
    return read_clocks() - start_time


@contextmanager
def monitor_stalls(label):
    ticks, timer = [read_clocks()], QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: ticks.append(read_clocks()))
    timer.start()
    yield
    timer.stop()
    gaps = np.diff([*ticks, read_clocks()], axis=0)
    print_times(f"stall, {label}", gaps)
    print(f"{'':<42} {np.sum(gaps[:, 0] > 0.1)} over 100 ms in {gaps[:, 0].sum():.1f} s")


def benchmark_launch(path, directory):
    times = []
    for _ in range(3):
        start_time, env = time.time(), os.environ | {"XDG_DATA_HOME": str(directory)}
        command = [sys.executable, "-c", FIRST_VIEW, "open", path]
        painted, cpu = map(float, subprocess.check_output(command, env=env).split())
        times.append((painted - start_time, cpu))
    print_times("first view after launch", times)


def benchmark_frames(window):
    canvas = window.workspace.contig_view.canvas
    point = canvas.get_items_area().bottomLeft() + QPointF(500, -2)

    def turn_wheel(steps):
        buttons, phase = Qt.MouseButton.NoButton, Qt.ScrollPhase.NoScrollPhase
        delta = QPoint(0, 120 * steps)
        event = QWheelEvent(point, point, QPoint(), delta, buttons, user.NO_MODIFIER, phase, False)
        return run_timed(lambda: QApplication.sendEvent(canvas, event))

    zooms, pans = [], []
    while canvas.right - canvas.left > 3 * canvas.group_layout.typical_length:
        zooms.append(turn_wheel(1))
        QTest.mousePress(canvas, user.LEFT_BUTTON, user.NO_MODIFIER, point.toPoint())
        for x in (10, 20, 30, 20, 10):
            pans.append(
                run_timed(lambda x=x: QTest.mouseMove(canvas, point.toPoint() + QPoint(x, 0)))
            )
        QTest.mouseRelease(canvas, user.LEFT_BUTTON, user.NO_MODIFIER, point.toPoint())
    zooms += [turn_wheel(-1) for _ in range(len(zooms))]
    print_times(f"zoom frame ({len(canvas.group_layout.rows):,} clones)", zooms)
    print_times("pan frame", pans)


def benchmark_edits(window):
    session = window.session
    canvas = window.workspace.contig_view.canvas
    view = window.workspace.get_view
    times = {}

    def measure_action(label, action, done):
        times.setdefault(label, []).append(run_timed(action, done))

    def measure_shortcut(label, keys):
        before = session.map
        measure_action(
            label,
            lambda: QTest.keySequence(canvas, QKeySequence(keys)),
            lambda: session.map is not before and canvas.group_layout.map is session.map,
        )
        measure_action(
            "  then its score",
            lambda: None,
            lambda: "core" in window.status_bar.message_label.full_text,
        )
        measure_action(
            "  then the new queue",
            lambda: None,
            lambda: not view("review").controller.listing_runner.busy,
        )
        user.wait_until_idle()

    user.press_keys(window, "0")
    rows = session.map.rows(session.group)
    for row in np.random.default_rng(1).choice(rows[10:-10], ROUNDS):
        session.select_rows([row])
        user.wait_until_idle()
        user.press_keys(window, "Escape")
        point = user.get_item_centre(canvas, row)
        measure_action(
            "selection, with its evidence",
            lambda point=point: QTest.mouseClick(canvas, user.LEFT_BUTTON, user.NO_MODIFIER, point),
            lambda: len(canvas.selected_indices) and not view("bands").message,
        )
        user.wait_until_idle()
        for label, keys in (("split", "X"), ("flip", "F"), ("remove", "Del")):
            measure_shortcut(label, keys)
            measure_shortcut("undo", "Ctrl+Z")
    for label, samples in times.items():
        print_times(label, samples)


def benchmark_files(window):
    session, project = window.session, window.session.project
    with monitor_stalls("saving"):
        window.projects.save_project()
        wait_until(lambda: not session.file_queue.pending_count)
    with monitor_stalls("exporting"):
        out = project.path.with_suffix(".tsv")
        session.run_job("Exporting", lambda job: export(project, session.map, out, None, job))
        wait_until(lambda: not window.status_bar.running_jobs)


def start_building(window):
    started = []
    window.session.task_started.connect(lambda _, task: started.append(task))
    user.press_keys(window, "Ctrl+B")
    QTest.mouseClick(user.get_active_dialog().ok_button, user.LEFT_BUTTON)
    return started[0]


def benchmark_cancel(window):
    times = []
    for seconds in (1, 3, 6):
        ended, deadline = [], time.process_time() + seconds
        start_building(window).busy_changed.connect(ended.append)
        wait_until(lambda deadline=deadline, ended=ended: ended or time.process_time() > deadline)
        if not ended:
            click = lambda: QTest.mouseClick(window.status_bar.cancel_button, user.LEFT_BUTTON)  # noqa: E731
            times.append(run_timed(click, ended.__len__))
        user.wait_until_idle()
    print_times("cancel, until the job has stopped", times)


def benchmark_job(window):
    """A job can stop wherever it checks, so the longest gap between checks bounds a cancel."""
    session = window.session
    before = window.session.map.id
    check = Job.raise_if_cancelled
    checks = []
    task = start_building(window)
    Job.raise_if_cancelled = lambda self: (
        checks.append((read_clocks(), task.progress.stage)),
        check(self),
    )
    with monitor_stalls("building"):
        wait_until(lambda: not window.status_bar.running_jobs)
    Job.raise_if_cancelled = check
    gaps = np.diff([moment for moment, _ in checks], axis=0)
    print_times("between checks for a cancel", gaps)
    for gap in np.argsort(-gaps[:, 0])[:3]:
        print(f"{'':<42} {gaps[gap, 0]:.2f} s ({gaps[gap, 1]:.2f} CPU) after: {checks[gap][1]}")
    with monitor_stalls("saving and showing the new map"):
        wait_until(lambda: session.map.id != before and has_queue(window))


def has_queue(window):
    if not window.session.has_analyzer:
        return False
    listing = window.workspace.get_view("review").controller.listing
    return listing is not None and listing.map.id == window.session.map.id


def main(project, *parts):
    parts = parts or ("launch", "frames", "edits", "files", "cancel", "job")
    with TemporaryDirectory() as name:
        directory = Path(name)
        path = Path(shutil.copy(project, directory))
        if "launch" in parts:
            benchmark_launch(path, directory)
        with user.open_window(None, directory) as window:
            with monitor_stalls("opening"):
                opening = run_timed(
                    lambda: window.projects.open_project(path), lambda: has_queue(window)
                )
            print_times("from opening to the full review queue", [opening])
            user.wait_until_idle()
            for part in (
                benchmark_frames,
                benchmark_edits,
                benchmark_files,
                benchmark_cancel,
                benchmark_job,
            ):
                if part.__name__.removeprefix("benchmark_") in parts:
                    part(window)
            assert not user.get_error_messages(window)


if __name__ == "__main__":
    main(*sys.argv[1:])
