"""`workbench prepare`."""

import logging

import click

from workbench.cli import options
from workbench.compute.installation import get_cache_directory
from workbench.services import precompile


@click.command("prepare")
@options.threads_option
def prepare_kernels(threads: int | None) -> None:
    """Compile the calculations for this computer now, and not at their first use."""
    logging.getLogger("workbench").setLevel(logging.ERROR)  # notes on the simulated files
    with options.create_terminal_job(threads) as job:
        precompile.precompile_kernels(job)
    click.echo(f"The calculations are compiled, and kept in {get_cache_directory()}")
