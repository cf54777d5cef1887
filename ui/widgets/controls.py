"""Small controls that never interpret a user's text as markup."""

import html
from collections.abc import Callable, Iterable

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import (
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QMenu,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QSplitter,
    QToolButton,
    QWidget,
)


def create_label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    """Return a plain-text label. `role` selects a rule of resources/style.qss, such as "muted"."""
    result = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    result.setProperty("role", role)
    return result


class ElidedLabel(QLabel):
    """A single line, elided to its width, with the full text as its tooltip."""

    def __init__(self, text: str = "", role: str = "") -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.set_full_text(text)

    def set_full_text(self, text: str) -> None:
        self.full_text = " ".join(text.split())
        self.resizeEvent(None)

    def resizeEvent(self, event: object) -> None:
        elided = self.fontMetrics().elidedText(
            self.full_text, Qt.TextElideMode.ElideRight, self.width()
        )
        self.setText(elided)
        self.setToolTip(format_tooltip(self.full_text) if elided != self.full_text else "")


def escape_mnemonics(text: str) -> str:
    """Escape &, which marks a mnemonic in a button, tab or menu."""
    return text.replace("&", "&&")


def format_tooltip(text: str) -> str:
    """Return plain `text` as a tooltip that wraps."""
    return f"<p style='white-space:pre-wrap'>{html.escape(text)}</p>" if text else ""


def create_button(
    text: str, on_click: Callable[[], object], tooltip: str = "", role: str = ""
) -> QPushButton:
    result = QPushButton(text, autoDefault=False)
    result.setProperty("role", role)
    result.setToolTip(format_tooltip(tooltip))
    result.clicked.connect(lambda: on_click())
    return result


def create_menu_button(text: str, menu: QMenu) -> QToolButton:
    result = QToolButton(autoRaise=True, popupMode=QToolButton.ToolButtonPopupMode.InstantPopup)
    result.setText(f"{text} ▾")
    result.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    result.setMenu(menu)
    return result


def create_row(*widgets: QWidget | None) -> QHBoxLayout:
    """Return a horizontal layout of `widgets`, with a stretch for each None."""
    layout = QHBoxLayout()
    for widget in widgets:
        if widget is None:
            layout.addStretch()
        else:
            layout.addWidget(widget)
    return layout


def create_scroll_area(widget: QWidget) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setWidget(widget)
    return area


def create_splitter(left: QWidget, right: QWidget, left_fraction: float) -> QSplitter:
    splitter = QSplitter(childrenCollapsible=False)
    splitter.addWidget(left)
    splitter.addWidget(right)
    splitter.setSizes([round(10_000 * fraction) for fraction in (left_fraction, 1 - left_fraction)])
    return splitter


class ChoiceBox(QComboBox):
    """A combo box whose `on_changed` callback is not triggered by `set_options`."""

    about_to_open = Signal()

    def __init__(
        self, on_changed: Callable[[], object], options: Iterable[str] = (), wide: bool = False
    ) -> None:
        super().__init__()
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        if not wide:
            self.setMaximumWidth(340)
        self.setMaxVisibleItems(20)
        self.set_options(options)
        self.currentIndexChanged.connect(lambda: on_changed())

    def showPopup(self) -> None:
        self.about_to_open.emit()
        super().showPopup()

    def set_options(self, options: Iterable[str], current: str | None = None) -> None:
        """Replace the options, and keep the current one if it is among them."""
        texts, current = list(options), current or self.currentText()
        with QSignalBlocker(self):
            if texts != [self.itemText(index) for index in range(self.count())]:
                self.clear()
                self.addItems(texts)
                if self.view().isVisible():  # resize the open popup
                    super().showPopup()
            self.setCurrentIndex(texts.index(current) if current in texts else 0)
