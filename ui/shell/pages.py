"""The pages shown without a map: the start page, and the list of a project's datasets."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import (
    QHBoxLayout,
    QLabel,
    QLayout,
    QProgressBar,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from ui.shell.projects import ProjectController
from ui.shell.status import show_progress
from ui.widgets import theme
from ui.widgets.application import APPLICATION_NAME
from ui.widgets.controls import (
    ElidedLabel,
    create_button,
    create_label,
    create_row,
    escape_mnemonics,
)
from ui.widgets.icons import create_icon, load_application_icon
from workbench.compute.jobs import Progress
from workbench.core.datasets import Dataset

PAGE_WIDTH, CARD_HEIGHT, ICON_SIZE = 780, 136, 34  # pixels
MAX_LISTED_ROWS = 6  # recent projects or datasets, so that the page fits a small screen
TAGLINE = "Genome maps from clone fingerprints, hybridizations, optical maps and genetic markers."
DROP_HINT = "You can also drop data files or a project anywhere on this window."


class CardButton(QPushButton):
    def __init__(
        self, icon_name: str, title: str, text: str, on_click: Callable[[], object]
    ) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.setAccessibleName(title)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFixedHeight(CARD_HEIGHT)
        self._icon_name = icon_name
        self._icon_label = QLabel()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(18, 16, 18, 12)
        for widget in (
            self._icon_label,
            create_label(title, "subtitle"),
            create_label(text, "muted", wrap=True),
        ):
            widget.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
            layout.addWidget(widget)
        layout.addStretch()
        self.clicked.connect(lambda: on_click())

    def apply_theme(self) -> None:
        card_icon = create_icon(self._icon_name, theme.get_colours().accent)
        self._icon_label.setPixmap(
            card_icon.pixmap(QSize(ICON_SIZE, ICON_SIZE), self.devicePixelRatio())
        )


class CentredPage(QWidget):
    """A column in the middle of the window."""

    def __init__(self) -> None:
        super().__init__()
        container = QWidget()
        container.setFixedWidth(PAGE_WIDTH)
        self.column = QVBoxLayout(container)
        self._rows_layout = QVBoxLayout()
        self.column.setSpacing(14)
        self._rows_layout.setSpacing(2)
        root_layout = QVBoxLayout(self)
        root_layout.addStretch(2)
        root_layout.addWidget(container, alignment=Qt.AlignmentFlag.AlignHCenter)
        root_layout.addStretch(3)

    def _add_cards(self, *cards: CardButton) -> None:
        layout = QHBoxLayout()
        layout.setSpacing(14)
        for card in cards:
            layout.addWidget(card, 1)
        self.column.addLayout(layout)

    def _show_rows(self, rows: Sequence[QLayout]) -> None:
        while (item := self._rows_layout.takeAt(0)) and (widget := item.widget()):
            widget.hide()
            widget.deleteLater()
        for row_layout in rows:
            row_layout.setContentsMargins(0, 0, 0, 0)
            self._rows_layout.addWidget(container := QWidget())
            container.setLayout(row_layout)


class StartPage(CentredPage):
    def __init__(self, projects: ProjectController) -> None:
        super().__init__()
        self._projects = projects
        logo, text_layout = QLabel(), QVBoxLayout()
        logo.setPixmap(load_application_icon().pixmap(QSize(60, 60), self.devicePixelRatio()))
        text_layout.setSpacing(0)
        text_layout.addWidget(create_label(APPLICATION_NAME, "title"))
        text_layout.addWidget(create_label(TAGLINE, "muted"))
        header = create_row(logo)
        header.setSpacing(16)
        header.addLayout(text_layout, 1)
        self.column.addLayout(header)
        self.column.addSpacing(10)
        self.demo_card = CardButton(
            "flask-outline",
            "Try the demo",
            "A simulated genome to explore and to practise on.",
            projects.open_demo,
        )
        self.import_card = CardButton(
            "tray-arrow-down",
            "Import data",
            "Start a project from your own files. Their format is recognised.",
            projects.prompt_import,
        )
        self.open_card = CardButton(
            "folder-open-outline",
            "Open a project",
            "Go on where you left off, with every edit still there to undo.",
            projects.prompt_open,
        )
        self._add_cards(self.demo_card, self.import_card, self.open_card)
        self.column.addWidget(create_label(DROP_HINT, "muted"))
        self.column.addLayout(self._rows_layout)
        self.recent_buttons: list[QPushButton] = []

    def show_recent(self, paths: Sequence[Path]) -> None:
        paths = paths[:MAX_LISTED_ROWS]
        self.recent_buttons = [
            create_button(
                escape_mnemonics(path.name), partial(self._projects.open_project, path), role="link"
            )
            for path in paths
        ]
        lines = [
            create_row(link, ElidedLabel(str(path.parent), "muted"))
            for link, path in zip(self.recent_buttons, paths, strict=True)
        ]
        for line in lines:
            line.setStretch(1, 1)
        self._show_rows(
            [create_row(create_label("Recent projects", "heading")), *lines] if lines else []
        )


class DataPage(CentredPage):
    def __init__(self, projects: ProjectController) -> None:
        super().__init__()
        self._title = ElidedLabel(role="title")
        self.column.addWidget(self._title)
        self.column.addWidget(create_label("This project has no map yet. It holds:", "muted"))
        self.column.addLayout(self._rows_layout)
        self.build_card = CardButton(
            "play-circle-outline",
            "Build a map",
            "It needs no tuning, and runs in the background.",
            projects.prompt_build,
        )
        import_card = CardButton(
            "tray-arrow-down",
            "Import more data",
            "Such as further plates, markers or a reference.",
            projects.prompt_import,
        )
        self._add_cards(self.build_card, import_card)
        self._activity_label = ElidedLabel(role="subtitle")
        self._progress_bar = QProgressBar(textVisible=False)
        self.column.addWidget(self._activity_label)
        self.column.addWidget(self._progress_bar)
        self.show_activity(None)

    def show_activity(self, activity: Progress | None) -> None:
        self.build_card.setEnabled(activity is None)
        self._activity_label.set_full_text(f"{activity.stage}…" if activity else "")
        show_progress(self._progress_bar, activity)

    def show_datasets(self, name: str, datasets: Sequence[Dataset]) -> None:
        self._title.set_full_text(name)
        texts = [f"{dataset.name}: {dataset.summary()}" for dataset in datasets[:MAX_LISTED_ROWS]]
        if remaining := datasets[MAX_LISTED_ROWS:]:
            texts.append(f"and {len(remaining):,} more sets of data")
        self._show_rows([create_row(ElidedLabel(text)) for text in texts])
