"""Summaries that commands print when they finish."""

import time
from collections.abc import Iterable
from pathlib import Path

import click

from workbench.core.datasets import Dataset
from workbench.maps.model import Map
from workbench.project.project import Project
from workbench.services.build_map import summary


def echo_build_summary(path: Path, map: Map, notes: Iterable[str], start_time: float) -> None:
    for note in [*notes, *map.provenance.notes]:
        click.echo(note)
    click.echo(
        f'Map "{map.name}" in {path}: {summary(map)} ({time.perf_counter() - start_time:.1f} s)'
    )


def echo_datasets(project: Project, datasets: Iterable[Dataset]) -> None:
    for dataset in datasets:
        click.echo(f"Data {project.format_label(dataset)}: {dataset.summary()}")
