"""The dialog base class, and prompts for a confirmation, a text or a path."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import (
    QApplication,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QLineEdit,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from ui.widgets.background import call_later
from ui.widgets.controls import create_label

FileTypes = Sequence[tuple[str, Sequence[str]]]  # a title and its suffixes (none for any file)


class BaseDialog(QDialog):
    """Subclasses add widgets to `body`. The OK button calls `submit_form`."""

    def __init__(self, parent: QWidget, title: str, ok_text: str = "OK") -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.body = QVBoxLayout()
        self.error_label = create_label(role="error", wrap=True)
        self.body.setSpacing(8)
        self.ok_button = QPushButton(ok_text)
        self.ok_button.setProperty("role", "primary")
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.buttons.addButton(self.ok_button, QDialogButtonBox.ButtonRole.AcceptRole)
        self.buttons.accepted.connect(self.submit_form)
        self.buttons.rejected.connect(self.reject)
        root_layout = QVBoxLayout(self)
        root_layout.setContentsMargins(16, 14, 16, 12)
        root_layout.addLayout(self.body, 1)
        root_layout.addWidget(self.error_label)
        root_layout.addWidget(self.buttons)
        self.ok_button.setDefault(True)  # takes effect only once the button is in the dialog
        self.show_error("")

    def submit_form(self) -> None:
        self.accept()

    def disable_input(self) -> Callable[[str], None]:
        """Disable the dialog during a write, and return an error callback that enables it."""

        def enable_with_error(error_message: str) -> None:
            self.setEnabled(True)
            self.show_error(error_message)

        self.setEnabled(False)
        return enable_with_error

    def reject(self) -> None:
        if self.isEnabled():
            super().reject()

    def fit_on_screen(self, width: int, height: int) -> None:
        screen_size = self.screen().availableSize()
        self.resize(min(width, screen_size.width() - 40), min(height, screen_size.height() - 60))

    def show_error(self, error_message: str) -> None:
        self.error_label.setText(error_message)
        self.error_label.setVisible(bool(error_message))


def call_after_dialogs(owner: QObject, callback: Callable[[], object]) -> None:
    """Run `callback` once no modal dialog is open, since its input refers to the current map."""
    if isinstance(dialog := QApplication.activeModalWidget(), QDialog):
        dialog.finished.connect(
            lambda: call_later(owner, lambda: call_after_dialogs(owner, callback))
        )
    else:
        callback()


def prompt_confirmation(
    parent: QWidget,
    title: str,
    question: str,
    answers: tuple[str, str],
    on_confirmed: Callable[[], object],
    is_destructive: bool = False,
) -> None:
    """`answers` are the words for yes and for no. If `is_destructive`, Enter answers no."""
    dialog = BaseDialog(parent, title, answers[0])
    cancel_button = dialog.buttons.button(QDialogButtonBox.StandardButton.Cancel)
    cancel_button.setText(answers[1])
    if is_destructive:
        cancel_button.setDefault(True)
        cancel_button.setFocus()
    dialog.setMinimumWidth(400)
    dialog.body.addWidget(create_label(question, wrap=True))
    dialog.accepted.connect(on_confirmed)
    dialog.open()


def prompt_text(
    parent: QWidget, title: str, question: str, text: str, on_done: Callable[[str], object]
) -> None:
    dialog, field = BaseDialog(parent, title), QLineEdit(text)
    dialog.setMinimumWidth(420)
    dialog.body.addWidget(create_label(question, wrap=True))
    dialog.body.addWidget(field)
    field.selectAll()
    field.setFocus()
    dialog.accepted.connect(lambda: field.text() == text or on_done(field.text().strip()))
    dialog.open()


def _create_file_dialog(
    parent: QWidget, title: str, directory: Path, file_types: FileTypes
) -> QFileDialog:
    dialog = QFileDialog(parent, title, str(directory))
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setNameFilters(
        [
            f"{name} ({' '.join(f'*{suffix}' for suffix in suffixes or [''])})"
            for name, suffixes in file_types
        ]
    )
    return dialog


def prompt_open_paths(
    parent: QWidget,
    title: str,
    directory: Path,
    on_done: Callable[[list[Path]], object],
    file_types: FileTypes = (("All files", ()),),
    mode: QFileDialog.FileMode = QFileDialog.FileMode.ExistingFiles,
) -> None:
    dialog = _create_file_dialog(parent, title, directory, file_types)
    dialog.setFileMode(mode)
    dialog.accepted.connect(lambda: on_done([Path(name) for name in dialog.selectedFiles()]))
    dialog.open()


def prompt_save_path(
    parent: QWidget,
    title: str,
    suggestion: Path,
    file_types: FileTypes,
    on_done: Callable[[Path], object],
    confirm_overwrite: bool = True,
) -> None:
    """`suggestion` has no suffix. A name without one gets that of the selected file type."""
    dialog = _create_file_dialog(parent, title, suggestion.parent, file_types)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setOption(QFileDialog.Option.DontConfirmOverwrite, not confirm_overwrite)
    suffixes = dict(
        zip(
            dialog.nameFilters(), (type_suffixes[0] for _, type_suffixes in file_types), strict=True
        )
    )
    dialog.filterSelected.connect(
        lambda name_filter: dialog.setDefaultSuffix(suffixes[name_filter])
    )
    dialog.setDefaultSuffix(file_types[0][1][0])
    dialog.selectFile(suggestion.name + file_types[0][1][0])
    dialog.accepted.connect(lambda: on_done(Path(dialog.selectedFiles()[0])))
    dialog.open()
