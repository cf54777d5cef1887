"""The guide, and the About box."""

from importlib.metadata import version
from importlib.resources import files

from PySide6.QtWidgets import QDialog, QDialogButtonBox, QTextBrowser, QWidget

from ui.widgets.application import APPLICATION_NAME
from ui.widgets.controls import create_label
from ui.widgets.prompts import BaseDialog

ABOUT_TEXT = (
    "Builds genome maps, shows where they are unsure and why, and keeps every edit.\n\n"
    "Made with Qt for Python, pyqtgraph, NumPy, SciPy, Numba and h5py. "
    "The icons are Material Design Icons."
)


def _create_info_dialog(parent: QWidget, title: str) -> BaseDialog:
    dialog = BaseDialog(parent, title, "Close")
    dialog.buttons.setStandardButtons(QDialogButtonBox.StandardButton.NoButton)
    return dialog


def show_guide(parent: QWidget) -> QDialog:
    """Show the quick guide in a modeless dialog."""
    dialog, browser = _create_info_dialog(parent, "Quick guide"), QTextBrowser()
    browser.document().setDocumentMargin(14)
    browser.setHtml((files("resources") / "guide.html").read_text(encoding="utf-8"))
    dialog.body.addWidget(browser)
    dialog.fit_on_screen(680, 680)
    dialog.show()
    return dialog


def show_about(parent: QWidget) -> None:
    dialog = _create_info_dialog(parent, f"About {APPLICATION_NAME}")
    dialog.setMinimumWidth(420)
    dialog.body.addWidget(
        create_label(f"{APPLICATION_NAME} {version('contig-workbench')}", "subtitle")
    )
    dialog.body.addWidget(create_label(ABOUT_TEXT, wrap=True))
    dialog.open()
