"""Shared by the commands: options generated from settings records, and a progress bar."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from workbench.compute.jobs import Job, Progress, count_available_cores
from workbench.compute.progress_steps import StepCounter
from workbench.core.settings import Setting, Settings, index_settings

if TYPE_CHECKING:
    from workbench.plugins.interfaces import Reader

PATH = click.Path(path_type=Path)

threads_option = click.option(
    "--threads", type=click.IntRange(1, 1024), metavar="N", help="Cores to use.  [default: all]"
)
scheduler_option = click.option(
    "--scheduler",
    default="",
    metavar="ADDRESS",
    help="Send the heavy stages to this Dask cluster, as in tcp://HOST:8786.",
)
afresh_option = click.option(
    "--afresh", is_flag=True, help="Leave out the verdicts and remarks of earlier maps."
)
force_option = click.option(
    "--force",
    is_flag=True,
    help="Replace even another project, an imported file or another program's file.",
)
output_option = click.option(
    "-o", "--output", type=PATH, required=True, metavar="PROJECT", help="The project to add to."
)


class _SettingOption(click.Option):
    section = ""


class SectionedCommand(click.Command):
    """A command whose help lists the options of the job and of each format in sections."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Options": []}
        for option in self.get_params(ctx):
            if isinstance(option, click.Option) and (record := option.get_help_record(ctx)):
                sections.setdefault(getattr(option, "section", "Options"), []).append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records)


def create_setting_options(
    record: type[Settings] = Settings, readers: Iterable["Reader"] = ()
) -> list[click.Parameter]:
    """Return click options; an omitted one is None, so that the record's default applies."""
    sections = [("Settings, of which none is needed", record)]
    sections += [(f"For the format {source.name}", source.options) for source in readers]
    options: dict[str, click.Parameter] = {}
    for section, source in sections:
        for entry in source.list_settings():
            options.setdefault(entry.name, option := _create_option(entry))
            option.section = section
    return list(options.values())


def _create_option(entry: Setting) -> _SettingOption:
    flag, hint = entry.name.replace("_", "-"), entry.hint
    default = hint.unset if entry.default is None else entry.default
    notes = [hint.unit, f"default: {default}" if default != "" else ""]
    text = f"{hint.help}  [{'; '.join(filter(None, notes))}]" if any(notes) else hint.help
    if entry.kind is bool:
        return _SettingOption([f"--{flag}/--no-{flag}"], default=None, help=text)
    kind = click.Choice(hint.choices, case_sensitive=False) if hint.choices else entry.kind
    return _SettingOption([f"--{flag}"], type=kind, help=text)


def create_format_option(readers: Iterable["Reader"]) -> click.Option:
    names = [reader.name for reader in readers]
    text = f"One of {', '.join(names)}.  [default: told from the content]"
    return click.Option(["--format"], type=click.Choice(names), metavar="NAME", help=text)


def select_given_values(values: Mapping[str, Any], *records: type[Settings]) -> dict[str, Any]:
    names = index_settings(records)
    return {name: value for name, value in values.items() if name in names and value is not None}


@contextmanager
def create_terminal_job(threads: int | None, scheduler: str = "") -> Iterator[Job]:
    job = Job(threads or count_available_cores(), scheduler=scheduler)
    if not sys.stderr.isatty():
        yield job
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task, steps = bar.add_task("Starting"), StepCounter()

        def show_progress(state: Progress) -> None:
            state = steps.label_progress(state)
            bar.update(task, description=state.stage, completed=state.done, total=state.total or 1)

        job.listener = show_progress
        yield job
