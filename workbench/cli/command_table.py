"""The subcommands, each with its summary. A command's module is imported only when it runs."""

from collections.abc import Callable
from functools import cache, partial
from importlib.metadata import entry_points
from typing import NamedTuple

import click

from workbench.plugins.names import METHOD_DESCRIPTIONS

ENTRY_POINT_GROUP = "workbench.commands"  # each entry point is a dict of `LazyCommand` by name
DEFAULT_COMMAND = ""  # the name of the command that runs when none is given


class LazyCommand(NamedTuple):
    summary: str
    load: Callable[[], click.Command]


@cache
def list_commands() -> dict[str, LazyCommand]:
    """Return the methods' groups, the built-in commands and those of entry points, by name."""
    commands = {
        name: LazyCommand(summary, partial(_load_method_group, name))
        for name, summary in METHOD_DESCRIPTIONS.items()
        if summary
    }
    for name, (summary, load_commands) in _BUILTIN_COMMANDS.items():
        commands[name] = LazyCommand(summary, partial(select_command, name, load_commands))
    for entry_point in entry_points(group=ENTRY_POINT_GROUP):
        commands |= entry_point.load()
    return commands


def select_command(name: str, load_commands: Callable[[], list[click.Command]]) -> click.Command:
    return next(command for command in load_commands() if command.name == name)


def _load_method_group(name: str) -> click.Command:
    from workbench.cli.recipes import create_method_group

    return create_method_group(name)


def _load_project_commands() -> list[click.Command]:
    from workbench.cli import projects

    return [
        projects.import_files,
        projects.show_info,
        projects.delete_records,
        projects.export_to_file,
    ]


def _load_anchor_commands() -> list[click.Command]:
    from workbench.cli.anchor import anchor_contigs

    return [anchor_contigs]


def _load_review_commands() -> list[click.Command]:
    from workbench.cli.review import review_doubts

    return [review_doubts]


def _load_planning_commands() -> list[click.Command]:
    from workbench.cli.plan import plan_experiment

    return [plan_experiment]


def _load_simulation_commands() -> list[click.Command]:
    from workbench.cli.simulation import evaluate_map, simulate_data

    return [simulate_data, evaluate_map]


def _load_preparation_commands() -> list[click.Command]:
    from workbench.cli.prepare import prepare_kernels

    return [prepare_kernels]


_BUILTIN_COMMANDS = {
    "import": ("Add data files to a project.", _load_project_commands),
    "anchor": ("Put contigs on chromosomes, from a project's maps.", _load_anchor_commands),
    "info": ("List a project's data and maps.", _load_project_commands),
    "review": ("List a map's doubts, or decide many at once.", _load_review_commands),
    "delete": ("Delete maps or data from a project, permanently.", _load_project_commands),
    "export": ("Write a map to a file.", _load_project_commands),
    "plan": ("Predict the yield of an experiment.", _load_planning_commands),
    "simulate": ("Write simulated data and their true map.", _load_simulation_commands),
    "evaluate": ("Compare a map with a simulation's true map.", _load_simulation_commands),
    "prepare": ("Compile the calculations ahead of their use.", _load_preparation_commands),
}
