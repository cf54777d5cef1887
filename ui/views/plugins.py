"""The interface by which a method adds views, tools and panels to the window."""

import importlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from PySide6.QtWidgets import QWidget

from ui.session import Session
from ui.views.base import View
from ui.widgets.settings_form import SettingsForm
from workbench.core.datasets import Dataset


@dataclass(frozen=True)
class MenuTool:
    """An entry of the Tools menu."""

    title: str
    run: Callable[[Session, QWidget], object]  # receives the window as the parent for dialogs
    needs_map: bool = True  # needs an analyzed map of this method; otherwise always listed
    needs_selection: bool = False  # also listed in the selection's context menu
    shortcut: str = ""
    builds_map: bool = False  # also offered in the Build dialog


class SettingsPanel(QWidget):
    """A widget beside a settings form, such as a histogram with a draggable limit.

    It reads `form.get_values()`, calls `form.set_value` and may connect to `form.changed`.
    """

    def __init__(self, form: SettingsForm) -> None:
        super().__init__()
        self.form = form

    def show_datasets(self, datasets: Sequence[Any]) -> None:
        """Display the datasets that were read from the files, or that the job will use."""
        raise NotImplementedError


@dataclass(frozen=True)
class MethodUi:
    views: tuple[type[View], ...] = ()  # the first shows the evidence for the selection
    tools: tuple[MenuTool, ...] = ()
    reader_panels: Mapping[str, type[SettingsPanel]] = field(default_factory=dict)  # by Reader.name
    # By the recipe's command name.
    recipe_panels: Mapping[str, type[SettingsPanel]] = field(default_factory=dict)


def load_method_ui(method: str) -> MethodUi:
    """Return `UI` of the method's `views` module. Every method must have that module."""
    return importlib.import_module(f"ui.methods.{method}.views").UI


def get_build_tools(datasets: Iterable[Dataset]) -> list[MenuTool]:
    """Return the tools that build a map from `datasets` with a dialog of their own."""
    methods = dict.fromkeys(name for dataset in datasets for name in dataset.methods)
    return [tool for name in methods for tool in load_method_ui(name).tools if tool.builds_map]
