"""The dialog that previews and saves a view's figure."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QLabel, QVBoxLayout, QWidget

from ui.output import export, figures
from ui.views.base import View
from ui.widgets.controls import ChoiceBox, create_label, create_row
from ui.widgets.formatting import format_with_nouns
from ui.widgets.prompts import BaseDialog
from ui.widgets.settings_form import SettingsForm
from workbench.core.errors import WorkbenchError

PREVIEW_SIZE = QSize(860, 420)
HINT_TEXT = "The figure shows what the view shows now, without the selection."


class FigureDialog(BaseDialog):
    def __init__(self, window: QWidget, views: Sequence[View]) -> None:
        super().__init__(window, "Save a figure", "Save…")
        self._window = window
        self._views = views
        titles = [format_with_nouns(view.session.method, view.title) for view in views]
        self.view_box = ChoiceBox(self._update_preview, titles)
        self.size_form = SettingsForm(figures.FigureSize)
        self.preview = QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
        self.preview.setProperty("role", "sheet")
        self.preview.setFixedSize(PREVIEW_SIZE + QSize(20, 20))
        self.options_form = SettingsForm(figures.FigureOptions)
        settings = QVBoxLayout()
        for form in (self.size_form, self.options_form):
            form.setFixedWidth(200)
            form.changed.connect(self._update_preview)
            settings.addWidget(form)
        settings.addStretch(1)
        content = create_row(self.preview)
        content.addLayout(settings)
        hint = create_label(HINT_TEXT, "muted")
        self.body.addLayout(create_row(create_label("View"), self.view_box, hint, None))
        self.body.addLayout(content)
        self._update_preview()

    def _update_preview(self) -> None:
        try:
            if not self._views:
                raise WorkbenchError("None of the visible views has a figure.")
            size = self.size_form.get_settings()
            pixels_per_mm = min(
                PREVIEW_SIZE.width() / size.width, PREVIEW_SIZE.height() / size.height
            )
            dots_per_inch = min(pixels_per_mm, size.pixels_per_mm) * figures.MM_PER_INCH
            view = self._views[self.view_box.currentIndex()]
            with figures.prepare_view_figure(view, self.options_form.get_settings()) as figure:
                image = figures.render_image(figure, size, dots_per_inch * self.devicePixelRatio())
        except WorkbenchError as error:
            self.show_error(str(error))
        else:
            image.setDevicePixelRatio(self.devicePixelRatio())
            self.preview.setPixmap(QPixmap.fromImage(image))
            self.show_error("")
        self.ok_button.setEnabled(self.error_label.isHidden())

    def submit_form(self) -> None:
        self._update_preview()
        if not self.ok_button.isEnabled():
            return
        view, size = self._views[self.view_box.currentIndex()], self.size_form.get_settings()
        session, window, options = view.session, self._window, self.options_form.get_settings()

        def save_figure(path: Path) -> None:
            with figures.prepare_view_figure(view, options) as figure:
                encode = figures.render_figure(figure, size, path)
            export.run_export(session, window, path, partial(figures.write_figure, encode=encode))

        self.accept()
        name = f"{session.map.name} {view.name}"
        export.prompt_export_path(
            session, self._window, "Save the figure", name, figures.FIGURE_SUFFIXES, save_figure
        )
