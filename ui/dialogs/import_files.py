"""The import dialog: a preview of the files, their detected formats and their contents."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit, QTabWidget, QWidget

from ui.dialogs.file_page import FilePage, find_reader_method
from ui.session import Session
from ui.widgets import prompts
from ui.widgets.background import LatestTaskRunner
from ui.widgets.controls import create_button, create_label, create_row, escape_mnemonics
from workbench.compute.jobs import Job
from workbench.core.datasets import Dataset
from workbench.core.errors import WorkbenchError
from workbench.io.paths import get_stem
from workbench.io.text import read_head
from workbench.plugins.interfaces import Imported, Reader, combine_imports
from workbench.plugins.registry import list_methods
from workbench.project.project import PROJECT_SUFFIX, Project
from workbench.sequences.fasta import detect_fasta
from workbench.services.import_files import list_candidate_readers, list_readers, resolve_main_file

# Reader confidence (0 to 1) above which the other files may decide for it.
MIN_CONTEXT_CONFIDENCE = 0.4
PROJECT_SUFFIXES = PROJECT_SUFFIX, ".h5"

FileBatches = dict[Reader | Path, list[Path]]  # an unrecognised file is keyed by its own path


class ImportDialog(prompts.BaseDialog):
    def __init__(
        self,
        parent: QWidget,
        session: Session,
        paths: Sequence[Path],
        project: Project | None,
        on_done: Callable[[Imported, Project | None], object],
    ) -> None:
        """Without a `project`, a new one is created from the data and passed to `on_done`."""
        super().__init__(parent, "Import data", "Import")
        self._session = session
        self._project = project
        self._on_done = on_done
        self._data_directory = paths[0].absolute().parent
        self.pages: list[FilePage] = []
        self._tabs = QTabWidget(documentMode=True, tabBarAutoHide=True)
        self._tabs.addTab(create_label("Looking at the files…", "empty"), "")
        self.body.addWidget(self._tabs, 1)
        self.path_field = QLineEdit()
        if project:
            self.body.addWidget(
                create_label(f"The data are added to {project.path.name}.", "muted")
            )
        else:
            browse_button = create_button("Choose…", self._prompt_project_path)
            self.body.addLayout(
                create_row(create_label("Save as a new project"), self.path_field, browse_button)
            )
        self.ok_button.setEnabled(False)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setFocus()  # otherwise Cancel has the focus and receives the Enter key
        self.fit_on_screen(1000, 580)
        unused_datasets = project.datasets if project and not project.maps else []
        LatestTaskRunner(self, self.show_error).submit_task(
            partial(_detect_formats, paths, unused_datasets), self._show_pages
        )

    def _show_pages(self, detection: tuple[FileBatches, list[Reader], Path]) -> None:
        batches, readers, project_path = detection
        self.path_field.setText(self.path_field.text() or str(project_path))
        self._tabs.clear()
        for key, paths in batches.items():
            reader = key if isinstance(key, Reader) else None
            page = FilePage(paths, readers, reader, optional=len(batches) > 1)
            page.result_changed.connect(self._on_page_changed)
            self.pages.append(page)
            self._tabs.addTab(page, escape_mnemonics(page.title))
        self._propagate_hints()

    def _propagate_hints(self) -> None:
        """Pass each dataset's option hints, such as its enzyme, to every page."""
        datasets = list(self._project.datasets) if self._project else []
        datasets += [
            dataset for page in self.pages if page.imported for dataset in page.imported.datasets
        ]
        hints = {
            name: value for source in datasets for name, value in source.get_import_hints().items()
        }
        for page in self.pages:
            page.apply_hints(hints)

    def _on_page_changed(self) -> None:
        self._propagate_hints()
        results = [page.imported for page in self.pages]
        self.ok_button.setEnabled(
            all(results) and any(result and any(result[:2]) for result in results)
        )
        failed_titles = ", ".join(
            page.title for page in self.pages if page.error_message and self.pages[1:]
        )
        advice = "cannot be read. Its tab says why, and lets you leave it out."
        self.show_error(f"{failed_titles} {advice}" if failed_titles else "")

    def _prompt_project_path(self) -> None:
        prompts.prompt_save_path(
            self,
            "Save the project as",
            self._get_project_path().with_suffix(""),
            [("Projects", (PROJECT_SUFFIX,))],
            lambda path: self.path_field.setText(str(path)),
            confirm_overwrite=False,
        )

    def submit_form(self) -> None:
        self.ok_button.setFocus()  # commits a field that is being edited, which rereads the files
        parts = [page.imported for page in self.pages if page.imported]
        if len(parts) < len(self.pages) or not self.ok_button.isEnabled():
            return
        imported = combine_imports(parts)
        if self._project:
            task = partial(self._project.deduplicate_import, imported)
            self._session.submit_file_task(
                "Importing", task, self._finish_import, self.disable_input()
            )
        elif not self.path_field.text().strip():
            self.show_error("Say where the new project is to be saved.")
        else:
            create = partial(_create_project, self._get_project_path(), imported)
            self._session.submit_file_task(
                "Saving", create, partial(self._finish_import, imported), self.disable_input()
            )

    def _get_project_path(self) -> Path:
        """Return the new project's path. A relative one is resolved in the data directory."""
        path = self._data_directory / Path(self.path_field.text().strip()).expanduser()
        return (
            path
            if path.suffix.lower() in PROJECT_SUFFIXES
            else path.with_name(path.name + PROJECT_SUFFIX)
        )

    def _finish_import(self, imported: Imported, project: Project | None = None) -> None:
        self.accept()
        self._on_done(imported, project)


def _detect_formats(
    paths: Sequence[Path], unused_datasets: Sequence[Dataset], job: Job
) -> tuple[FileBatches, list[Reader], Path]:
    """Group `paths` by reader. `unused_datasets` are in the project but in no map yet."""
    readers, readers_by_path = list_readers(), dict[Path, list[Reader]]()
    for path in dict.fromkeys(resolve_main_file(given_path, readers) for given_path in paths):
        job.raise_if_cancelled()
        try:
            readers_by_path[path] = list_candidate_readers(path, readers)
        except WorkbenchError:
            readers_by_path[path] = []  # its page reports the error
    guesses = {
        path: matches[0]
        for path, matches in readers_by_path.items()
        if matches and not matches[0].reads_finished_maps
    }
    method_counts = Counter(
        [*_find_buildable_methods(unused_datasets), *map(find_reader_method, guesses.values())]
    )
    batches: FileBatches = {}
    for path, matches in readers_by_path.items():
        if matches:
            other_methods = method_counts - Counter(
                [find_reader_method(matches[0])] if path in guesses else []
            )
            reader = _choose_reader(path, matches, set(other_methods))
            batches.setdefault(reader, []).append(path)
            if reader is not matches[0] and detect_fasta(path, read_head(path)):
                batches.setdefault(matches[0], []).append(path)  # a digest does not keep the bases
        else:
            batches[path] = [path]
    return batches, readers, _find_unused_path(paths[0].absolute().parent, get_stem(paths[0]))


def _find_buildable_methods(datasets: Sequence[Dataset]) -> list[str]:
    """Return the methods whose primary input is among `datasets`; a reference is not one."""
    return [
        method.name
        for method in list_methods()
        for recipe in method.file_recipes
        if any(isinstance(dataset, recipe.inputs[0].kinds[0]) for dataset in datasets)
    ]


def _choose_reader(path: Path, matches: list[Reader], context_methods: set[str]) -> Reader:
    """Prefer a reader of `context_methods`: a FASTA file imported with molecules is their
    reference.
    """
    in_context = [reader for reader in matches if find_reader_method(reader) in context_methods]
    is_confident = (
        in_context and in_context[0].detect(path, read_head(path)) >= MIN_CONTEXT_CONFIDENCE
    )
    return in_context[0] if is_confident else matches[0]


def _find_unused_path(directory: Path, name: str) -> Path:
    directory = directory if os.access(directory, os.W_OK) else Path.home()
    path, number = directory / f"{name}{PROJECT_SUFFIX}", 1
    while path.exists():
        number += 1
        path = directory / f"{name} {number}{PROJECT_SUFFIX}"
    return path


def _create_project(path: Path, imported: Imported) -> Project:
    if path.exists():
        raise WorkbenchError(f"{path.name} exists already. Choose another name for the project.")
    project = Project(path, create=True)
    try:
        project.add(imported.datasets, imported.maps)
    except BaseException:
        project.close()
        raise
    return project
