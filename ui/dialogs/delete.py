"""The dialog that permanently deletes maps and datasets from the project."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialogButtonBox, QListWidget, QListWidgetItem, QWidget

from ui.session import Session, SessionChange
from ui.widgets.controls import create_label
from ui.widgets.prompts import BaseDialog
from workbench.core.datasets import Dataset
from workbench.core.formatting import format_count
from workbench.maps.model import Map

WARNING = (
    "This cannot be undone. A map takes its edits, verdicts and remarks with it. "
    "The files that you imported stay where they are."
)


class DeleteDialog(BaseDialog):
    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent, "Delete maps or data", "Delete")
        self._session = session
        project = session.project
        self._entries: list[Map | Dataset] = [*project.maps, *project.datasets]
        lines = [
            f"Map {project.format_label(map)}, "
            f"with {format_count(len(project.history(map).done), 'edit')}"
            for map in project.maps
        ]
        lines += [
            f"Data {project.format_label(dataset)}: {dataset.summary()}"
            for dataset in project.datasets
        ]
        self.entry_list = QListWidget()
        self.entry_list.setProperty("role", "field")
        for line in lines:
            QListWidgetItem(line, self.entry_list).setCheckState(Qt.CheckState.Unchecked)
        self.entry_list.itemChanged.connect(
            lambda: self.ok_button.setEnabled(bool(self._get_checked_entries()))
        )
        self.body.addWidget(create_label(f"Tick what is to be deleted from {project.path.name}:"))
        self.body.addWidget(self.entry_list, 1)
        self.body.addWidget(create_label(WARNING, wrap=True))
        self.ok_button.setEnabled(False)
        # Cancel is the default button, so that an accidental Enter deletes nothing.
        self.buttons.button(QDialogButtonBox.StandardButton.Cancel).setDefault(True)
        self.fit_on_screen(700, 400)

    def _get_checked_entries(self) -> list[Map | Dataset]:
        return [
            entry
            for index, entry in enumerate(self._entries)
            if self.entry_list.item(index).checkState() == Qt.CheckState.Checked
        ]

    def submit_form(self) -> None:
        datasets = [entry for entry in self._get_checked_entries() if isinstance(entry, Dataset)]
        maps = [entry for entry in self._get_checked_entries() if isinstance(entry, Map)]
        task = partial(self._session.project.delete, datasets, maps)
        self._session.submit_file_task("Deleting", task, self._on_deleted, self.disable_input())

    def _on_deleted(self, _: None) -> None:
        session, deleted = self._session, self._get_checked_entries()
        if session.has_map and session.map.id in {entry.id for entry in deleted}:
            session.show_project(session.project)
        else:
            session.changed.emit(SessionChange.PROJECT)
        session.status_posted.emit(f"Deleted {', '.join(entry.name for entry in deleted)}.")
        self.accept()
