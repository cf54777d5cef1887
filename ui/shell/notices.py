"""Non-modal messages and errors, in a bar above the views."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QHBoxLayout, QVBoxLayout, QWidget

from ui.widgets.controls import create_button, create_label, format_tooltip

MAX_NOTICES, MAX_NOTICE_LENGTH = 2, 600  # limit the height that the bar takes from the views

NoticeAction = tuple[str, Callable[[], object]]  # a button's text and callback


class Notice(QFrame):
    def __init__(self, text: str, is_error: bool, action: NoticeAction | None) -> None:
        super().__init__()
        self.text = text
        self.is_error = is_error
        self.setProperty("role", "problem" if is_error else "notice")
        text_label = create_label(
            text[:MAX_NOTICE_LENGTH] + "…" * (len(text) > MAX_NOTICE_LENGTH), wrap=True
        )
        text_label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        text_label.setToolTip(format_tooltip(text) if len(text) > MAX_NOTICE_LENGTH else "")
        layout = QHBoxLayout(self)
        layout.setContentsMargins(10, 4, 6, 4)
        layout.addWidget(text_label, 1)
        self.action_button = action and create_button(*action, role="primary")
        self.dismiss_button = create_button("Dismiss", self.remove_notice)
        if self.action_button:
            self.action_button.clicked.connect(self.remove_notice)
            layout.addWidget(self.action_button)
        layout.addWidget(self.dismiss_button)

    def remove_notice(self) -> None:
        self.hide()
        self.deleteLater()


class NoticeBar(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.setSpacing(0)

    @property
    def visible_notices(self) -> list[Notice]:
        return [existing for existing in self.findChildren(Notice) if not existing.isHidden()]

    def show_message(
        self, text: str, action: NoticeAction | None = None, is_error: bool = False
    ) -> None:
        for existing in self.visible_notices:
            if existing.text == text:
                existing.remove_notice()
        for existing in self.visible_notices[: 1 - MAX_NOTICES]:
            existing.remove_notice()
        self._layout.addWidget(notice := Notice(text, is_error, action))
        notice.show()

    def show_error(self, text: str) -> None:
        self.show_message(text, is_error=True)

    def clear_messages(self) -> None:
        """Remove the informational notices. Errors stay until they are dismissed."""
        for existing in self.visible_notices:
            if not existing.is_error:
                existing.remove_notice()

    def clear_all(self) -> None:
        for existing in self.visible_notices:
            existing.remove_notice()
