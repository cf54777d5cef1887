"""The QApplication singleton, configured so that worker threads cannot stall or crash it."""

import gc
import os
import sys
from pathlib import Path

from PySide6.QtCore import QEvent, QTimer, Signal
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication

from ui.widgets import theme

APPLICATION_NAME = "Contig Workbench"
GIL_SWITCH_SECONDS = 0.0002  # how long a worker may hold the GIL; Python's default is 0.005
GC_INTERVAL_MS = 50  # short, so that each collection has few objects to visit
MAX_COLLECTED_OBJECTS = 15_000  # objects in one collection; many more would stall the window


class Application(QApplication):
    file_opened = Signal(Path)  # macOS reports a double-clicked file by an event, not an argument

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent):
            self.file_opened.emit(Path(event.file()))
            return True
        return super().event(event)


def use_offscreen_platform() -> None:
    """Let a command draw to files without a display. Call this before `get_application`."""
    if sys.platform == "linux":  # other platforms always have a display, and their fonts need it
        os.environ["QT_QPA_PLATFORM"] = "offscreen"


def get_application() -> QApplication:
    app = QApplication.instance() or Application([APPLICATION_NAME])
    assert isinstance(app, QApplication)
    if app.organizationName() != APPLICATION_NAME:
        app.setOrganizationName(APPLICATION_NAME)
        app.setApplicationName(APPLICATION_NAME)
        app.setStyle("Fusion")
        theme.apply_scheme(app, theme.LIGHT)
        sys.setswitchinterval(GIL_SWITCH_SECONDS)
        _schedule_garbage_collection(app)
    return app


def _schedule_garbage_collection(app: QApplication) -> None:
    """Collect garbage on the GUI thread only: Qt crashes if another thread destroys a widget."""

    survivor_count = 0  # upper bound, since the second generation was last collected

    def collect_garbage() -> None:
        nonlocal survivor_count
        if (young_count := gc.get_count()[0]) > gc.get_threshold()[0]:
            include_second_generation = survivor_count + young_count > MAX_COLLECTED_OBJECTS
            survivor_count = 0 if include_second_generation else survivor_count + young_count
            gc.collect(int(include_second_generation))

    gc.disable()
    timer = QTimer(app, interval=GC_INTERVAL_MS)
    timer.timeout.connect(collect_garbage)
    timer.start()
