"""The `workbench` command. A subcommand's module is imported only when it is used."""

import atexit
import gc
import io
import os
import sys

import click

from workbench.cli.command_table import DEFAULT_COMMAND, list_commands
from workbench.compute.interrupts import install_termination_handlers, propagate_interrupts
from workbench.core.errors import WorkbenchError, format_error
from workbench.io.atomic_writes import remove_active_partials


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for name in list_commands() if name != DEFAULT_COMMAND]

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        command = list_commands().get(name)
        return command.load() if command else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        commands = list_commands()
        with formatter.section("Commands"):
            formatter.write_dl((name, commands[name].summary) for name in self.list_commands(ctx))

    def invoke(self, ctx: click.Context) -> object:
        try:
            with propagate_interrupts():
                return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (WorkbenchError, OSError) as error:
            raise click.ClickException(format_error(error)) from error


@click.group(
    "workbench",
    cls=_LazyGroup,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="contig-workbench")
@click.pass_context
def root_command(ctx: click.Context) -> None:
    """Build, inspect, curate and export genome maps. With no command, open the window."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_commands()[DEFAULT_COMMAND].load())


def main() -> None:
    # Garbage collection of numba's objects at import and at exit takes a tenth of a short job.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # Jobs use all cores themselves; a BLAS thread pool beside theirs only busy-waits.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # On Windows a pipe has a legacy code page, and a name outside it must not raise.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    install_termination_handlers(remove_active_partials)
    # Without an argument list, click expands *.bands on Windows.
    root_command.main(prog_name="workbench")
