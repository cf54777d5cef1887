"""Commands on a project as a whole: import, info and export."""

import dataclasses
import json
from pathlib import Path
from typing import Any

import click

from workbench.cli import options
from workbench.cli.messages import echo_datasets
from workbench.core.charts import Columns
from workbench.maps.summaries import compute_statistics
from workbench.maps.tables import count_items
from workbench.project.project import Project
from workbench.services import export_map
from workbench.services.build_map import summary
from workbench.services.import_files import list_readers, read_files
from workbench.services.map_summary import build_summary_table


class _ImportCommand(options.SectionedCommand):
    """A command with the options of every reader; listing them imports every method."""

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        readers = list_readers()
        return [
            options.create_format_option(readers),
            *options.create_setting_options(readers=readers),
            *super().get_params(ctx),
        ]


@click.command("import", cls=_ImportCommand)
@click.argument("files", type=options.PATH, nargs=-1, required=True)
@options.output_option
@options.threads_option
def import_files(
    files: tuple[Path, ...], output: Path, threads: int | None, format: str | None, **values: Any
) -> None:
    """Add data files, and any finished maps in them, to a project."""
    reader_options = {name: value for name, value in values.items() if value is not None}
    with Project(output, create=True) as project, options.create_terminal_job(threads) as job:
        project.require_writable()
        imported = project.deduplicate_import(
            read_files(files, format=format, options=reader_options, job=job)
        )
        maps = project.add(imported.datasets, imported.maps)
    for note in imported.notes:
        click.echo(note)
    echo_datasets(project, imported.datasets)
    for map in maps:
        click.echo(f'Map "{map.name}": {summary(map)}')


@click.command("info")
@click.argument("path", metavar="PROJECT", type=options.PATH)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with each map's settings.")
def show_info(path: Path, as_json: bool) -> None:
    """List the data and the maps of a project."""
    project = Project(path, read_only=True)
    if as_json:
        click.echo(json.dumps(_describe_project(project), indent=2))
        return
    echo_datasets(project, project.datasets)
    for map in project.maps:
        edit_count = len(project.history(map).done)
        click.echo(f"Map {project.format_label(map)}: {summary(map)}; edits: {edit_count}")
        _echo_summary_table(build_summary_table(project.maps, map))


def _echo_summary_table(table: Columns) -> None:
    rows = list(zip(*(column.tolist() for column in table.values()), strict=True))
    if "previous" in table:
        rows.insert(0, ("", "this map", "previous build"))
    widths = [max(len(cell) for cell in column) for column in zip(*rows, strict=True)]
    for label, *values in rows:
        cells = (value.rjust(width) for value, width in zip(values, widths[1:], strict=True))
        click.echo(f"  {label.ljust(widths[0])}  {'  '.join(cells)}")


def _describe_project(project: Project) -> dict[str, Any]:
    datasets = [
        {
            "name": dataset.name,
            "id": dataset.id,
            "kind": dataset.kind,
            "items": len(dataset),
            "sources": dataset.sources,
        }
        for dataset in project.datasets
    ]
    maps = [
        {
            "name": map.name,
            "id": map.id,
            "method": map.method,
            "datasets": [dataset.name for dataset in project.datasets_of(map)],
            "unit": map.unit,
            "threshold": map.threshold,
            "edits": len(project.history(map).done),
            **count_items(map),
            "statistics": compute_statistics(map)._asdict(),
            **dataclasses.asdict(map.provenance),
        }
        for map in project.maps
    ]
    return {"datasets": datasets, "maps": maps}


@click.command("export")
@click.argument("path", metavar="PROJECT", type=options.PATH)
@click.argument("out", type=options.PATH)
@click.option("--map", "name", help="The map's name.  [default: the newest]")
@click.option("--format", help="The format's name.  [default: by the suffix of OUT]")
@options.force_option
@options.threads_option
def export_to_file(
    path: Path, out: Path, name: str | None, format: str | None, force: bool, threads: int | None
) -> None:
    """Write a map to OUT. A .tsv file is the placements table."""
    project = Project(path, read_only=True)
    map = project.map(name)
    with options.create_terminal_job(threads) as job:
        export_map.export(project, map, out, format, job, force=force)
    click.echo(f'Wrote "{map.name}" to {out}: {summary(map)}')


@click.command("delete")
@click.argument("path", metavar="PROJECT", type=options.PATH)
@click.option("--map", "map_names", multiple=True, help="A map's name or id. Its edits go with it.")
@click.option(
    "--data", "data_names", multiple=True, help="The name or id of data that no map needs."
)
def delete_records(path: Path, map_names: tuple[str, ...], data_names: tuple[str, ...]) -> None:
    """Take maps or data out of a project. This cannot be undone."""
    if not map_names and not data_names:
        raise click.UsageError("Name what is to go, with --map or --data.")
    with Project(path) as project:
        project.delete(map(project.dataset, data_names), map(project.map, map_names))
    click.echo(f"Deleted {', '.join([*map_names, *data_names])} from {path}")
