"""One job in the build dialog: its input datasets and its settings."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QVBoxLayout,
    QWidget,
)

from ui.session import Session
from ui.views.plugins import SettingsPanel, load_method_ui
from ui.widgets.controls import create_label, create_scroll_area, escape_mnemonics, format_tooltip
from ui.widgets.formatting import format_heading, format_with_nouns
from ui.widgets.settings_form import SettingsForm, create_form_label
from workbench.core.datasets import Dataset
from workbench.core.errors import WorkbenchError
from workbench.maps.constraint_checks import describe_unmet_constraints
from workbench.maps.model import Map
from workbench.plugins.interfaces import BuildRequest, Method, Recipe, RecipeInput
from workbench.services.build_map import find_newest_map

MAX_VISIBLE_ROWS = 4  # of a dataset list, which scrolls beyond that
KEEP_TOOLTIP = "They are carried over only to a map of the same {item}s."


class JobSpec(NamedTuple):
    recipe: Recipe
    request: BuildRequest
    name: str


def _choose_default_inputs(
    recipe: Recipe, datasets: Sequence[Dataset], preferred: Sequence[Dataset]
) -> dict[str, list[Dataset]]:
    """Assign each dataset to the input that lists its type earliest."""

    def rank_dataset(recipe_input: RecipeInput, dataset: Dataset) -> float:
        ranks = (
            kind_index
            for kind_index, kind in enumerate(recipe_input.kinds)
            if isinstance(dataset, kind)
        )
        return next(ranks, math.inf)

    assignment: dict[str, list[Dataset]] = {}
    unassigned = list(datasets)
    for input_index, recipe_input in enumerate(recipe.inputs):
        compatible = [
            candidate for candidate in unassigned if isinstance(candidate, recipe_input.kinds)
        ]
        remaining_inputs = recipe.inputs[input_index:]
        best_suited = [
            candidate
            for candidate in compatible
            if min(remaining_inputs, key=partial(rank_dataset, dataset=candidate)) is recipe_input
        ]
        selected = [candidate for candidate in best_suited if candidate in preferred]
        selected = selected or (best_suited[-1:] or compatible[-1:]) * recipe_input.required
        assignment[recipe_input.name] = selected if recipe_input.multiple else selected[-1:]
        unassigned = [
            candidate for candidate in unassigned if candidate not in assignment[recipe_input.name]
        ]
    return assignment


class DatasetList(QListWidget):
    """A checkable list of the project's datasets that one recipe input accepts."""

    def __init__(
        self, recipe_input: RecipeInput, datasets: Sequence[Dataset], checked: list[Dataset]
    ) -> None:
        super().__init__()
        self._recipe_input = recipe_input
        self.datasets = [
            candidate for candidate in datasets if isinstance(candidate, recipe_input.kinds)
        ]
        for dataset in self.datasets:
            QListWidgetItem(f"{dataset.name}: {dataset.summary()}", self)
        self.set_checked_datasets(checked)
        if not self.datasets:
            QListWidgetItem("None in this project yet", self).setFlags(Qt.ItemFlag.NoItemFlags)
        self.setProperty("role", "field")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFixedHeight(min(self.count(), MAX_VISIBLE_ROWS) * self.sizeHintForRow(0) + 4)
        self.setToolTip(format_tooltip(recipe_input.help))
        self.itemChanged.connect(self._enforce_single_choice)

    def _enforce_single_choice(self, changed: QListWidgetItem) -> None:
        if not self._recipe_input.multiple and changed.checkState() == Qt.CheckState.Checked:
            for entry in map(self.item, range(self.count())):
                if entry is not changed:
                    entry.setCheckState(Qt.CheckState.Unchecked)

    def set_checked_datasets(self, datasets: Sequence[Dataset]) -> None:
        for index, dataset in enumerate(self.datasets):
            state = Qt.CheckState.Checked if dataset in datasets else Qt.CheckState.Unchecked
            self.item(index).setCheckState(state)

    def get_checked_datasets(self) -> list[Dataset]:
        return [
            dataset
            for index, dataset in enumerate(self.datasets)
            if self.item(index).checkState() == Qt.CheckState.Checked
        ]


class JobPage(QWidget):
    def __init__(
        self, session: Session, method: Method, recipe: Recipe, new_datasets: Sequence[Dataset]
    ) -> None:
        super().__init__()
        project = session.project
        self._project = project
        self._recipe = recipe
        is_current_method = session.has_map and session.map.method == method.name
        self._previous_map: Map | None = (
            session.map if is_current_method else find_newest_map(project.maps, method)
        )
        used = project.datasets_of(self._previous_map) if self._previous_map else []
        unused = [entry for entry in project.datasets if entry not in used]
        preferred = new_datasets or unused if recipe.extends else [*used, *(new_datasets or unused)]
        default_inputs = _choose_default_inputs(recipe, project.datasets, preferred)
        method_datasets = [entry for entry in project.datasets if method.name in entry.methods]
        self.dataset_lists = {
            entry.name: DatasetList(
                entry, project.datasets if index else method_datasets, default_inputs[entry.name]
            )
            for index, entry in enumerate(recipe.inputs)
        }
        self.name_field = QLineEdit(placeholderText="chosen for you")
        self.keep_checkbox = QCheckBox()
        self.form = SettingsForm(recipe.settings, show_help=True)
        self.keep_checkbox.setChecked(True)
        self.keep_checkbox.setToolTip(format_tooltip(format_with_nouns(method, KEEP_TOOLTIP)))
        panel_class = load_method_ui(method.name).recipe_panels.get(recipe.verb)
        self.panel: SettingsPanel | None = panel_class(self.form) if panel_class else None
        self._build_layout()
        for entry in self.dataset_lists.values():
            entry.itemChanged.connect(self._update_panel)
        self._update_panel()

    def _build_layout(self) -> None:
        top = QFormLayout()
        checked = [
            dataset
            for entry in self.dataset_lists.values()
            for dataset in entry.get_checked_datasets()
        ]
        for recipe_input in self._recipe.inputs:
            unchecked = [
                entry
                for entry in self.dataset_lists[recipe_input.name].datasets
                if entry not in checked
            ]
            if not (
                recipe_input.required
                or unchecked
                or self.dataset_lists[recipe_input.name].get_checked_datasets()
            ):
                continue
            title = format_heading(recipe_input.name) if self._recipe.inputs[1:] else "Data"
            top.addRow(
                create_form_label(title + " (optional)" * (not recipe_input.required)),
                self.dataset_lists[recipe_input.name],
            )
        top.addRow(create_form_label("Name of the map"), self.name_field)
        if self._previous_map and self._recipe.extends:
            top.addRow(
                create_label(
                    f'The result is a new map that starts from "{self._previous_map.name}".'
                )
            )
        elif self._previous_map:
            self.keep_checkbox.setText(
                escape_mnemonics(f'Keep my verdicts and remarks from "{self._previous_map.name}"')
            )
            top.addRow(self.keep_checkbox)
            if unmet := describe_unmet_constraints(self._previous_map):
                text = " ".join(["Not met now, and met only if the data agree:", *unmet[:3]])
                top.addRow(create_label(text + " …" * bool(unmet[3:]), "error", wrap=True))
        left = QVBoxLayout()
        left.addLayout(top)
        left.addWidget(create_scroll_area(self.form), 1)
        root_layout = QHBoxLayout(self)
        root_layout.setContentsMargins(0, 0, 0, 0)
        root_layout.addLayout(left, 1)
        if self.panel:
            root_layout.addWidget(self.panel, 1)

    def _update_panel(self) -> None:
        datasets = [
            dataset
            for dataset_list in self.dataset_lists.values()
            for dataset in dataset_list.get_checked_datasets()
        ]
        if self.panel and datasets:
            self.panel.show_datasets(datasets)

    def get_job_spec(self) -> JobSpec:
        inputs = {
            name: dataset_list.get_checked_datasets()
            for name, dataset_list in self.dataset_lists.items()
        }
        for recipe_input in self._recipe.inputs:
            if recipe_input.required and not inputs[recipe_input.name]:
                noun = recipe_input.kinds[0].noun
                raise WorkbenchError(f"This job needs {noun}: tick some, or import them first.")
        project = self._project
        previous = project.map(self._previous_map.id) if self._previous_map else None
        request = BuildRequest(inputs, self.form.get_settings(), project_path=project.path)
        if previous and self.keep_checkbox.isChecked():
            request = replace(
                request, previous=previous, previous_datasets=project.datasets_of(previous)
            )
        return JobSpec(self._recipe, request, " ".join(self.name_field.text().split()))
