"""`workbench plan`: what an experiment will yield."""

import json
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import click

from workbench.cli import options
from workbench.core.errors import WorkbenchError
from workbench.plugins.names import METHOD_DESCRIPTIONS
from workbench.plugins.planner import Plan, ProjectProgress, rescale_genome_size
from workbench.plugins.registry import list_methods, load_method
from workbench.project.project import Project
from workbench.services.output_guard import OutputGuard

CHART_RENDERER_GROUP = "workbench.chart_renderers"  # entry point: (Chart, Path) -> None


class _PlanCommand(options.SectionedCommand):
    """Its options are those of the method that is named, or of the first that has a planner."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        name = (
            args.pop(0)
            if args and args[0] in METHOD_DESCRIPTIONS
            else next(iter(METHOD_DESCRIPTIONS))
        )
        ctx.obj = load_method(name)
        if ctx.obj.planner is None:
            available = ", ".join(method.name for method in list_methods() if method.planner)
            raise WorkbenchError(f"There is no planner for {name}, but for {available}.")
        return super().parse_args(ctx, args)

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        design = options.create_setting_options(ctx.obj.planner.design) if ctx.obj else []
        return [*design, *super().get_params(ctx)]


@click.command("plan", cls=_PlanCommand, options_metavar="[METHOD] [OPTIONS]")
@click.option("--project", type=options.PATH, help="Take the defaults from this project's map.")
@click.option("--map", "name", help="The map's name.  [default: the newest]")
@click.option("--table", type=options.PATH, help="Write the curves to a .tsv, .csv or .xlsx file.")
@click.option("--figure", type=options.PATH, help="Draw a chart in a .png, .svg or .pdf file.")
@click.option("--chart", default="", help="The start of that chart's title.  [default: the first]")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@options.force_option
@options.threads_option
@click.pass_obj
def plan_experiment(
    method: Any,
    project: Path | None,
    name: str | None,
    table: Path | None,
    figure: Path | None,
    chart: str,
    as_json: bool,
    force: bool,
    threads: int | None,
    **values: Any,
) -> None:
    """Work out what an experiment will yield. METHOD is clones unless another is named."""
    planner, observed, standing = method.planner, {}, None
    opened_project = Project(project, read_only=True) if project else None
    guard = OutputGuard(opened_project, force)
    for path in filter(None, (figure, table)):
        guard.check_destination(path)
    if opened_project:
        map = opened_project.map(name)
        if map.method != method.name:
            raise WorkbenchError(f'"{map.name}" is not a map of the method {method.name}.')
        observed = planner.estimate_design(map, opened_project.datasets_of(map))
        standing = ProjectProgress.from_map(map)
    observed = rescale_genome_size(observed, values.get("insert_kb"))
    design = planner.design(**observed | options.select_given_values(values, planner.design))
    with options.create_terminal_job(threads) as job:
        result = planner.create_plan(design, standing, job)
    if figure:
        with guard.stage_file(figure) as staged_path:
            _save_figure(result, chart, staged_path)
    if table:
        from workbench.io.table_output import write_table

        with guard.stage_file(table) as staged_path:
            write_table(staged_path, result.to_table())
    if as_json:
        click.echo(json.dumps({entry.name: entry.value for entry in result.figures}))
        return
    click.echo(
        " ".join(f"{entry.name}={getattr(design, entry.name)}" for entry in design.list_settings())
    )
    for entry in result.figures:
        click.echo(entry.text)


def _save_figure(result: Plan, title: str, path: Path) -> None:
    matches = [chart for chart in result.charts if chart.title.lower().startswith(title.lower())]
    if not matches:
        available = "; ".join(chart.title for chart in result.charts)
        raise WorkbenchError(f"There is no chart called {title}; choose from {available}.")
    entry_points(group=CHART_RENDERER_GROUP)["default"].load()(matches[0], path)
