"""`workbench review`: list a map's doubts, and accept or reject a filtered set of them."""

from pathlib import Path

import click

from workbench.cli import options
from workbench.core.formatting import format_count, format_percent
from workbench.maps.bulk_decisions import BulkDecision, DoubtFilter, decide_all
from workbench.maps.doubts import Decision, select_open_doubts
from workbench.maps.model import Map
from workbench.maps.search import find_group_id
from workbench.project.project import Project
from workbench.services.map_summary import format_comparison

PROBABILITY = click.FloatRange(0, 1)


@click.command("review")
@click.argument("path", metavar="PROJECT", type=options.PATH)
@click.option("--map", "name", help="The map's name.  [default: the newest]")
@click.option("--kind", "kinds", multiple=True, help='Only this kind, as in "possible join".')
@click.option("--min-chance", type=PROBABILITY, default=0.0, help="Only at least this probable.")
@click.option("--max-chance", type=PROBABILITY, default=1.0, help="Only at most this probable.")
@click.option("--group", "group_name", help="Only in this contig or linkage group.")
@click.option("--accept", is_flag=True, help="Apply their proposals, as one undoable edit.")
@click.option("--reject", is_flag=True, help="Record that the map is right at each of them.")
@click.option("--dry-run", is_flag=True, help="Print the outcome, and change nothing.")
@options.threads_option
def review_doubts(
    path: Path,
    name: str | None,
    kinds: tuple[str, ...],
    min_chance: float,
    max_chance: float,
    group_name: str | None,
    accept: bool,
    reject: bool,
    dry_run: bool,
    threads: int | None,
) -> None:
    """List the open doubts of a map, or accept or reject all that pass the filters."""
    if accept and reject:
        raise click.UsageError("--accept and --reject exclude each other.")
    is_writing = (accept or reject) and not dry_run
    with (
        Project(path, read_only=not is_writing) as project,
        options.create_terminal_job(threads) as job,
    ):
        if is_writing:
            project.require_writable()
        map = project.map(name)
        group = None if group_name is None else find_group_id(map, group_name)
        open_doubts = select_open_doubts(map, project.get_analyzer(map).find_doubts(map, job))
        doubts = DoubtFilter(kinds, min_chance, max_chance, group).select_doubts(map, open_doubts)
        if not doubts:
            open_kinds = ", ".join(sorted({doubt.kind for doubt in open_doubts})) or "none"
            click.echo(f"No open doubt passes the filters. Kinds in this map: {open_kinds}.")
        elif accept or reject:
            decision = Decision.ACCEPTED if accept else Decision.REJECTED
            outcome = decide_all(map, doubts, decision, job)
            if is_writing:
                project.edit(map, outcome.edit)
            _echo_outcome(map, outcome, dry_run)
        else:
            for doubt in doubts:
                click.echo(
                    "\t".join([doubt.kind, format_percent(doubt.chance), doubt.why, doubt.proposal])
                )


def _echo_outcome(map: Map, outcome: BulkDecision, dry_run: bool) -> None:
    click.echo(outcome.edit.text + " (dry run: nothing was changed)" * dry_run)
    for line in format_comparison(map, outcome.result):
        click.echo(line)
    if outcome.deferred:
        count = format_count(len(outcome.deferred), "doubt")
        click.echo(f"{count} left open, in conflict with another decision; run this again.")
