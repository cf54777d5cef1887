"""The base class of all views of a map."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import pyqtgraph as pg
from PySide6.QtCore import QPointF, Qt, QTimer
from PySide6.QtGui import QCursor, QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QStackedLayout, QVBoxLayout, QWidget

from ui.session import Session, SessionChange
from ui.widgets.background import LatestTaskRunner, ResultCallback, Task, call_later, is_compiling
from ui.widgets.controls import create_label
from ui.widgets.plot import Axes, PaintCallback, Plot
from ui.widgets.table import TableWidget
from ui.widgets.unhandled_errors import describe_internal_error
from workbench.core.charts import Columns

PROGRESS_DELAY_MS = 400  # how long stale content stays before a progress message replaces it


class View(QWidget):
    """Subclasses add widgets to `controls` and `body`, and implement `refresh_content`.

    `refresh_content` is called once for any number of changes, and only while the view is visible
    and the session has a map and, with `needs_analyzer`, its analyzer.
    """

    name: ClassVar[str]  # identifier on the command line and in the saved layout
    title: ClassVar[str]  # may contain {Item} or {Group}
    observed_changes: ClassVar[SessionChange] = (
        SessionChange.EDIT | SessionChange.GROUP | SessionChange.SELECTION
    )
    needs_analyzer: ClassVar[bool] = True
    urgent: ClassVar[bool] = False  # low-priority tasks pause while this view computes

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.pending_changes = ~SessionChange(0)  # since the last refresh
        self._refresh_scheduled = self._suspended = False
        self._redraw: Callable[[], object] | None = None
        self._task_runner = LatestTaskRunner(self, self.show_placeholder, urgent=self.urgent)
        self._progress_timer = QTimer(self, interval=PROGRESS_DELAY_MS)
        self._progress_timer.timeout.connect(self._show_progress)
        self._build_layout()
        session.changed.connect(self._on_session_changed)

    def _build_layout(self) -> None:
        self.controls = QHBoxLayout()
        self.body = QVBoxLayout()
        self._message_label = create_label(role="empty", wrap=True)
        self._message_label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._content = QWidget()
        self._content.setLayout(self.body)
        self._pages = QStackedLayout()
        self._pages.addWidget(self._message_label)
        self._pages.addWidget(self._content)
        root_layout = QVBoxLayout(self)
        root_layout.addLayout(self.controls)
        root_layout.addLayout(self._pages, 1)
        for layout in (root_layout, self.body):
            layout.setContentsMargins(0, 0, 0, 0)
            layout.setSpacing(0)
        self.controls.setSpacing(6)

    @classmethod
    def supports_map(cls, session: Session) -> bool:
        """Return whether the session's map has this view. The analyzer may not be ready yet."""
        return True

    def refresh_content(self) -> None:
        """Update the view for `pending_changes`."""
        raise NotImplementedError

    def submit_task(self, task: Task, draw: ResultCallback) -> None:
        """Run `task(job)` in the background and `draw` its result, unless a newer task was
        submitted.

        `task` must not access widgets or the session. `draw` is called again with the same result
        for a theme change and for a figure. An error message replaces the view's content.
        """

        def show_result(result: Any) -> None:
            self._progress_timer.stop()
            self._redraw = partial(draw, result)
            self._pages.setCurrentWidget(self._content)
            self._run_update(self._redraw)

        self._task_runner.submit_task(task, show_result)
        if not self._progress_timer.isActive():
            self._progress_timer.start()

    def show_placeholder(self, text: str) -> None:
        """Replace the content with `text`, which explains why it is empty and what to do."""
        self._task_runner.cancel_task()
        self._progress_timer.stop()
        self._redraw = None
        self._show_message(text)

    def show_content(self) -> None:
        """Show the body, for a view that draws without `submit_task`."""
        self._pages.setCurrentWidget(self._content)

    @property
    def message(self) -> str:
        """The text displayed in place of the content, or "" if there is none."""
        return "" if self._pages.currentWidget() is self._content else self._message_label.text()

    def apply_theme(self) -> None:
        """Redraw in the current colours, at the same zoom."""
        plots = self.findChildren(pg.GraphicsView)
        all_axes = [item for plot in plots for item in plot.items() if isinstance(item, Axes)]
        ranges = [axes.viewRange() for axes in all_axes]
        if self._redraw:
            self._redraw()
        elif not self.message and self._is_ready():
            self.refresh_content()
        for axes, (x, y) in zip(all_axes, ranges, strict=True):
            axes.apply_theme()
            axes.setRange(xRange=x, yRange=y, padding=0)

    def get_figure(self) -> QWidget | None:
        """Return the widget to export as a figure: by default the first visible plot."""
        return next(iter(self._find_visible_children(pg.GraphicsView)), None)

    def get_table(self) -> Columns | None:
        """Return the columns to export as a table: by default those of the first visible table."""
        return next(
            (table.get_columns() for table in self._find_visible_children(TableWidget)), None
        )

    def has_table(self) -> bool:
        overridden = type(self).get_table is not View.get_table
        return not self.message and (overridden or bool(self._find_visible_children(TableWidget)))

    def add_plot(
        self,
        plot: Plot,
        paint: PaintCallback,
        get_tooltip: Callable[[QPointF], str] | None = None,
        on_click: Callable[..., object] | None = None,
    ) -> Axes:
        """Add `plot` to the body, with tooltips, a click handler and the context menu."""
        plot.axes.set_paint_callback(paint)
        plot.axes.tooltip_callback = get_tooltip
        if on_click:
            plot.axes.clicked.connect(on_click)
        self.body.addWidget(plot, 1)
        self.enable_context_menu(plot)
        return plot.axes

    def enable_context_menu(self, widget: QWidget) -> None:
        """Make a right click on `widget` open the selection's context menu."""
        widget.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        widget.customContextMenuRequested.connect(
            lambda _: self.session.menu_requested.emit(QCursor.pos())
        )

    def _find_visible_children(self, child_type: type[Any]) -> list[Any]:
        return [child for child in self.findChildren(child_type) if child.isVisibleTo(self)]

    def set_suspended(self, suspended: bool) -> None:
        """Suspend or resume refreshes. A view behind another tab only accumulates changes."""
        self._suspended = suspended
        self._on_session_changed(SessionChange(0))

    def stop_updates(self) -> None:
        """Stop all tasks before deletion; the session may already hold another method's map."""
        self._suspended = True
        for runner in self.findChildren(LatestTaskRunner):
            runner.cancel_task()

    def showEvent(self, event: QShowEvent) -> None:
        if self.controls.count():
            self.controls.setContentsMargins(6, 3, 6, 3)
        self._on_session_changed(SessionChange(0))

    def _on_session_changed(self, change: SessionChange) -> None:
        # When the analyzer becomes ready, only the views that need it are reset.
        if SessionChange.MAP in change and (self.needs_analyzer or not self.session.has_analyzer):
            self.show_placeholder("")
        self.pending_changes |= change
        if (
            self.pending_changes & (self.observed_changes | SessionChange.MAP)
            and not self._refresh_scheduled
        ):
            self._refresh_scheduled = True
            call_later(self, self._flush_changes)

    def _is_ready(self) -> bool:
        session = self.session
        return session.has_analyzer or (session.has_map and not self.needs_analyzer)

    def _flush_changes(self) -> None:
        self._refresh_scheduled = False
        if self._suspended or not self.isVisible() or not self.session.has_map:
            return
        if not self._is_ready():
            self.show_placeholder("Loading the evidence…")
            return
        try:
            self._run_update(self.refresh_content)
        finally:
            self.pending_changes = SessionChange(0)

    def _run_update(self, update: Callable[[], object]) -> None:
        """Replace the content by the error if `update` raises: it would be incomplete or stale."""
        try:
            update()
        except Exception as error:
            self.show_placeholder(describe_internal_error(error))
            raise

    def _show_progress(self) -> None:
        if is_compiling() or self._task_runner.progress.stage or self.message or not self._redraw:
            self._show_message(self._task_runner.progress_text)

    def _show_message(self, text: str) -> None:
        self._message_label.setText(text)
        self._pages.setCurrentWidget(self._message_label)
