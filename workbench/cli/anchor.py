"""`workbench anchor`."""

import time
from pathlib import Path
from typing import Any

import click

from workbench.cli import options
from workbench.cli.messages import echo_build_summary
from workbench.core.errors import WorkbenchError
from workbench.io.numbers import parse_number
from workbench.methods.anchoring.settings import AnchorSettings
from workbench.project.project import Project
from workbench.services.anchor import create_anchor_invocation
from workbench.services.run_recipe import run_recipe


@click.command(
    "anchor", cls=options.SectionedCommand, params=options.create_setting_options(AnchorSettings)
)
@click.argument("path", metavar="PROJECT", type=options.PATH)
@click.option("--contigs", help="The name of the data to anchor.  [default: the newest sequence]")
@click.option(
    "--weight",
    "weights",
    multiple=True,
    metavar="MAP=WEIGHT",
    help="How much a map counts; 0 leaves it out.  [default: 1 for each]",
)
@click.option("--name", help="A name for the new map.")
@options.afresh_option
@options.threads_option
@options.scheduler_option
def anchor_contigs(
    path: Path,
    contigs: str | None,
    weights: tuple[str, ...],
    name: str | None,
    afresh: bool,
    threads: int | None,
    scheduler: str,
    **values: Any,
) -> None:
    """Put the project's contigs on chromosomes, from its genetic, optical and clone maps."""
    start_time = time.perf_counter()
    settings = AnchorSettings(**options.select_given_values(values, AnchorSettings))
    parsed_weights = dict(_parse_weight(text) for text in weights)
    invocation = create_anchor_invocation(settings, contigs, parsed_weights, name, afresh)
    with Project(path) as project, options.create_terminal_job(threads, scheduler) as job:
        map, notes = run_recipe(project, invocation, job)
    echo_build_summary(path, map, notes, start_time)


def _parse_weight(text: str) -> tuple[str, float]:
    name, _, value = text.rpartition("=")
    weight = parse_number(value)
    if not name or weight is None:
        raise WorkbenchError(f"{text} is not MAP=WEIGHT, as in cross1=2.")
    return name, weight
