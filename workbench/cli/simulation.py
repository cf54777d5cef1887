"""The commands `simulate` and `evaluate`."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from workbench.cli import options
from workbench.core.errors import WorkbenchError
from workbench.core.settings import Settings
from workbench.io.paths import get_suffix
from workbench.io.tables import TABLE_SUFFIXES
from workbench.plugins.names import METHOD_DESCRIPTIONS
from workbench.plugins.registry import list_methods
from workbench.project.project import Project
from workbench.services import simulate
from workbench.simulation.truth import TRUTH_FILE, from_locus_table, read_truth


@click.command("simulate")
@click.argument("name", metavar="[SET", required=False)
@click.argument("folder", metavar="[FOLDER", type=options.PATH, required=False)
@click.argument("changes", metavar="[FIELD=VALUE]...]]", nargs=-1)
@click.option("--seed", type=click.IntRange(0), default=1, show_default=True)
@options.force_option
def simulate_data(
    name: str | None, folder: Path | None, changes: tuple[str, ...], seed: int, force: bool
) -> None:
    """Write simulated data and their true map to FOLDER.

    Without FOLDER, list the fields of SET. Without SET, list the sets.
    """
    if name is None:
        for method in list_methods():
            if method.simulations:
                click.echo(f"{method.title}: {', '.join(method.simulations)}")
        return
    design = simulate.find_simulation(name)[1]
    if folder is None:
        _list_fields(design)
        return
    paths = simulate.simulate(name, folder, _parse_changes(design, changes), seed, force=force)
    click.echo(f"Wrote {', '.join(map(str, paths))} and {folder / TRUTH_FILE}")


def _list_fields(design: Settings) -> None:
    formatter = click.HelpFormatter()
    formatter.write_dl(
        (f"{entry.name}={getattr(design, entry.name)}", f"{entry.hint.help} {entry.hint.unit}")
        for entry in design.list_settings()
    )
    click.echo(formatter.getvalue(), nl=False)


def _parse_changes(design: Settings, changes: Sequence[str]) -> dict[str, Any]:
    kinds = {entry.name: entry.kind for entry in design.list_settings()}
    typed = {}
    for change in changes:
        field, equals, value = change.partition("=")
        field = field.replace("-", "_")
        if not equals or field not in kinds:
            raise WorkbenchError(f"{change} is not FIELD=VALUE with one of {', '.join(kinds)}.")
        try:
            typed[field] = click.types.convert_type(kinds[field]).convert(value, None, None)
        except click.BadParameter as error:
            raise WorkbenchError(f"{field}: {error.message}") from error
    return typed


@click.command("evaluate")
@click.argument("path", metavar="PROJECT", type=options.PATH)
@click.argument("truth", type=options.PATH)
@click.option("--map", "name", help="The map's name.  [default: the newest]")
@click.option(
    "--method",
    type=click.Choice(list(METHOD_DESCRIPTIONS)),
    help="Needed if PROJECT is a placements table.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def evaluate_map(
    path: Path, truth: Path, name: str | None, method: str | None, as_json: bool
) -> None:
    """Hold a map against TRUTH, the folder of a simulation or its truth.tsv.

    PROJECT may also be a placements table, from this program or another.
    """
    if get_suffix(path) not in TABLE_SUFFIXES:
        map = Project(path, read_only=True).map(name)
    elif method:
        map = from_locus_table(read_truth(path), method)
    else:
        raise WorkbenchError(f"{path} is a table; say with --method what its items are.")
    metrics = simulate.evaluate(map, truth)
    if as_json:
        finite = {key: value if math.isfinite(value) else None for key, value in metrics.items()}
        click.echo(json.dumps(finite))
        return
    for key, value in metrics.items():
        click.echo(f"{key:<22}{value}")
