"""The last step of every genotype reader: validate the names and create the dataset."""

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import IntArray
from workbench.core.datasets import to_text_array
from workbench.core.errors import InputError
from workbench.core.settings import Settings
from workbench.io.column_checks import require_unique_names
from workbench.io.names import deduplicate_names
from workbench.io.paths import describe_sources
from workbench.methods.markers.datasets import (
    MAX_INDIVIDUALS,
    MAX_MARKERS,
    Genotypes,
    encode_bitplanes,
    get_genotypes,
)
from workbench.methods.markers.genetics.crosses import OUTBRED
from workbench.methods.markers.io.call_table import CallBlock
from workbench.methods.markers.io.families import can_merge_families, merge_families
from workbench.plugins.interfaces import Imported

OPTIONAL_ARRAYS = ("allele_depths", "inheritance_calls", "parent_depths")  # one row per marker
OptionsT = TypeVar("OptionsT", bound=Settings)


class MarkerRows(NamedTuple):
    lines: IntArray
    labels: list[list[str]]  # the names, and any further columns
    bitplanes: IntArray


def collect_marker_rows(path: Path, blocks: Iterable[CallBlock]) -> MarkerRows:
    """Concatenate `blocks` whose rows are markers."""
    parts = [
        MarkerRows(block.lines, block.labels, encode_bitplanes(block.calls)) for block in blocks
    ]
    if not sum(len(part.lines) for part in parts):
        raise InputError(path, "it holds no markers")
    lines, labels, bitplanes = zip(*parts, strict=True)
    columns = [[cell for part in column for cell in part] for column in zip(*labels, strict=True)]
    return MarkerRows(np.concatenate(lines), columns, np.concatenate(bitplanes))


def create_genotypes(
    path: Path, markers: MarkerRows, individuals: list[str], **fields: Any
) -> Genotypes:
    names = markers.labels[0]
    if not 2 <= len(individuals) <= MAX_INDIVIDUALS or len(names) > MAX_MARKERS:
        raise InputError(
            path,
            f"it has {len(names):,} markers in {len(individuals):,} individuals; the limits are "
            f"{MAX_MARKERS:,} markers and from 2 to {MAX_INDIVIDUALS:,} individuals",
        )
    require_unique_names(path, names, markers.lines, "marker")
    return Genotypes(
        **describe_sources(path),
        names=to_text_array(names),
        individuals=to_text_array(
            deduplicate_names([name or f"i{n}" for n, name in enumerate(individuals, 1)])
        ),
        genotype_bitplanes=markers.bitplanes,
        **fields,
    )


def create_multi_file_reader(
    read_file: Callable[[Path, OptionsT, Job], Imported],
) -> Callable[[Sequence[Path], OptionsT, Job], Imported]:
    """Wrap `read_file`; files with the same individuals (one per chromosome) become one dataset.

    So do outbred families, one or more per file.
    """

    def read_all_files(paths: Sequence[Path], options: OptionsT, job: Job) -> Imported:
        imports = [read_file(path, options, job) for path in paths]
        parts = [get_genotypes(imported.datasets) for imported in imports]
        if len(parts) > 1 and all(_can_concatenate(parts[0], part) for part in parts):
            parts = [_concatenate_genotypes(paths, parts)]
        elif len(parts) > 1 and can_merge_families(parts):
            parts = [merge_families(paths, parts)]
        return Imported(
            tuple(parts),
            (),
            tuple(dict.fromkeys(note for imported in imports for note in imported.notes)),
        )

    return read_all_files


def _can_concatenate(first: Genotypes, second: Genotypes) -> bool:
    columns = ("chromosome", "cm", "bp")
    same_columns = all(
        bool(len(getattr(first, n))) == bool(len(getattr(second, n))) for n in columns
    ) and all((getattr(first, n) is None) == (getattr(second, n) is None) for n in OPTIONAL_ARRAYS)
    # Families whose files number their individuals alike share markers; chromosomes do not.
    if (
        first is not second
        and first.cross == OUTBRED
        and not set(first.names.tolist()).isdisjoint(second.names.tolist())
    ):
        return False
    return (
        same_columns
        and first.cross == second.cross
        and np.array_equal(first.individuals, second.individuals)
    )


def _concatenate_genotypes(paths: Sequence[Path], parts: list[Genotypes]) -> Genotypes:
    columns: dict[str, Any] = {
        name: np.concatenate([getattr(part, name) for part in parts])
        for name in ("names", "chromosome", "cm", "bp", "genotype_bitplanes", *OPTIONAL_ARRAYS)
        if getattr(parts[0], name) is not None
    }
    seen: set[str] = set()
    for path, part in zip(paths, parts, strict=True):
        if repeated := seen.intersection(part.names.tolist()):
            raise InputError(path, f"the marker {min(repeated)} is also in an earlier file")
        seen.update(part.names.tolist())
    return dataclasses.replace(parts[0], **describe_sources(*paths), **columns)
