"""The dialog that starts any job that builds a map. Its defaults need no changes."""

from collections.abc import Callable, Sequence

from PySide6.QtWidgets import (
    QDialogButtonBox,
    QWidget,
)

from ui.dialogs.job_page import JobPage, JobSpec
from ui.session import Session
from ui.views.plugins import get_build_tools
from ui.widgets.controls import ChoiceBox, create_button, create_label, create_row
from ui.widgets.prompts import BaseDialog
from ui.widgets.settings_form import create_form_label
from workbench.core.datasets import Dataset
from workbench.core.errors import WorkbenchError
from workbench.plugins.interfaces import Method, Recipe
from workbench.plugins.registry import load_method
from workbench.project.project import Project
from workbench.services.build_map import find_newest_map

NO_DATA_MESSAGE = "The project holds no data that a map can be built from. Import some first."
NO_TUNING_MESSAGE = (
    "The noise and the thresholds are worked out from the data: they need no tuning."
)
DIALOG_WIDTH = 640  # pixels


def find_applicable_recipes(
    project: Project, datasets: Sequence[Dataset], new_datasets: Sequence[Dataset] = ()
) -> list[tuple[Method, Recipe]]:
    """Return the recipes that accept some of `datasets`.

    Those with all required inputs come first, ordered by how many of `new_datasets` they use.
    """
    names = dict.fromkeys(name for dataset in reversed(datasets) for name in dataset.methods)
    jobs = [
        (method, recipe)
        for method in map(load_method, names)
        for recipe in method.file_recipes
        if any(_accepts_dataset(recipe, candidate) for candidate in datasets)
        and (not recipe.extends or find_newest_map(project.maps, method))
    ]

    def is_missing_input(recipe: Recipe) -> bool:
        required = sum(recipe_input.required for recipe_input in recipe.inputs)
        unmet = (
            recipe_input.required
            and not any(isinstance(candidate, recipe_input.kinds) for candidate in project.datasets)
            for recipe_input in recipe.inputs
        )
        return any(unmet) or required > len(project.datasets)

    def count_unused_datasets(recipe: Recipe) -> int:
        return sum(not _accepts_dataset(recipe, candidate) for candidate in new_datasets)

    return sorted(jobs, key=lambda job: (is_missing_input(job[1]), count_unused_datasets(job[1])))


def _accepts_dataset(recipe: Recipe, dataset: Dataset) -> bool:
    return any(isinstance(dataset, recipe_input.kinds) for recipe_input in recipe.inputs)


class BuildDialog(BaseDialog):
    def __init__(
        self,
        parent: QWidget,
        session: Session,
        new_datasets: Sequence[Dataset],
        on_build: Callable[[JobSpec], object],
        on_import: Callable[[], object],
    ) -> None:
        """`new_datasets` are those that have just been imported, if any."""
        super().__init__(parent, "Build a map", "Build the map")
        self._session = session
        self._new_datasets = new_datasets
        self._on_build = on_build
        project = session.project
        used = project.datasets_of(session.map) if session.has_map else []
        unused = [dataset for dataset in project.datasets if dataset not in used]
        self._jobs = find_applicable_recipes(
            project, new_datasets or [*unused, *used], new_datasets
        )
        self.page: JobPage | None = None
        self.recipe_box = ChoiceBox(
            self._show_page, [recipe.title for _, recipe in self._jobs], wide=True
        )
        import_button = create_button("Import more data…", self.reject)
        import_button.clicked.connect(lambda: on_import())
        self.buttons.addButton(import_button, QDialogButtonBox.ButtonRole.ResetRole)
        self._add_tool_buttons(parent)
        self.ok_button.setEnabled(bool(self._jobs))
        if self._jobs:
            if self._jobs[1:]:
                self.body.addLayout(create_row(create_form_label("Job"), self.recipe_box))
            else:
                self.body.addWidget(create_label(self.recipe_box.currentText(), "subtitle"))
            self.body.addWidget(create_label(NO_TUNING_MESSAGE, "muted", wrap=True))
            self._show_page()
        else:
            self.body.addWidget(create_label(NO_DATA_MESSAGE, wrap=True))

    def restore_job(self, job_spec: JobSpec) -> None:
        """Restore the fields to the values with which a job was started."""
        self.recipe_box.setCurrentIndex([recipe for _, recipe in self._jobs].index(job_spec.recipe))
        assert self.page
        self.page.name_field.setText(job_spec.name)
        self.page.form.suggest_values(vars(job_spec.request.settings))
        self.page.keep_checkbox.setChecked(job_spec.request.previous is not None)
        for name, dataset_list in self.page.dataset_lists.items():
            dataset_list.set_checked_datasets(job_spec.request.inputs[name])

    def _add_tool_buttons(self, window: QWidget) -> None:
        session = self._session
        for tool in get_build_tools(session.project.datasets):
            tool_button = create_button(tool.title, self.reject)
            tool_button.clicked.connect(lambda _=False, run=tool.run: run(session, window))
            self.buttons.addButton(tool_button, QDialogButtonBox.ButtonRole.ResetRole)

    def _show_page(self) -> None:
        if self.page:
            self.page.hide()
            self.page.deleteLater()
        self.page = JobPage(
            self._session, *self._jobs[self.recipe_box.currentIndex()], self._new_datasets
        )
        self.body.addWidget(self.page, 1)
        self.show_error("")
        self.page.form.advanced_toggle.toggled.connect(self._resize_to_page)
        self.ok_button.setFocus()
        self._resize_to_page()

    def _resize_to_page(self) -> None:
        assert self.page
        form_height = max(
            self.page.form.heightForWidth(DIALOG_WIDTH - 50), self.page.form.sizeHint().height()
        )
        height = (
            form_height
            + 190
            + sum(
                dataset_list.height() + 6
                for dataset_list in self.page.dataset_lists.values()
                if dataset_list.parent()
            )
        )
        if self.page.panel:
            self.fit_on_screen(DIALOG_WIDTH + 480, max(height, 480))
        else:
            self.fit_on_screen(DIALOG_WIDTH, height)

    def submit_form(self) -> None:
        assert self.page
        try:
            job_spec = self.page.get_job_spec()
        except WorkbenchError as error:
            self.show_error(str(error))
            return
        self.accept()
        self._on_build(job_spec)
