"""Read hybridizations from a clone-by-probe matrix, its transpose, or a list of hits."""

from collections.abc import Sequence
from itertools import chain, islice
from pathlib import Path

from workbench.compute.jobs import Job
from workbench.core.datasets import to_text_array
from workbench.core.errors import InputError
from workbench.io.headings import MAX_TITLE_ROWS
from workbench.io.paths import describe_sources
from workbench.io.tables import TABLE_SUFFIXES, parse_head_rows, read_rows
from workbench.methods.probes.datasets import HIT, Hybridizations
from workbench.methods.probes.io import hit_list_header, matrix
from workbench.methods.probes.settings import HITS, HybridizationTableOptions
from workbench.plugins.interfaces import Imported, Reader, combine_imports


def _detect_format(_: Path, head: str) -> float:
    rows = parse_head_rows(head)
    return max(hit_list_header.score_format(rows), matrix.score_format(rows))


def _read_files(paths: Sequence[Path], options: HybridizationTableOptions, job: Job) -> Imported:
    """Read each file separately, since each experiment has its own signal threshold."""
    return combine_imports(_read_file(path, options, job) for path in paths)


def _read_file(path: Path, options: HybridizationTableOptions, job: Job) -> Imported:
    remaining = read_rows(path)
    head = list(islice(remaining, MAX_TITLE_ROWS))
    if not head:
        raise InputError(path, "the table is empty")
    if options.rows == HITS or (
        not options.rows and hit_list_header.find_hit_list_header([row.cells for row in head])
    ):
        from workbench.methods.probes.io import hit_list

        table = hit_list.read_hit_list(path, options.signal_threshold)
    else:
        table = matrix.read_matrix(path, head, chain(head, remaining), options, job)
    calls = table.calls
    if not (calls.call == HIT).any():
        raise InputError(path, "no cell is a hit")
    names, probes = to_text_array(table.clones), to_text_array(table.probes)
    dataset = Hybridizations.from_calls(
        calls, **describe_sources(path), **table.signal_fields, names=names, probes=probes
    )
    return Imported((dataset,), notes=tuple(table.notes))


READER = Reader(
    "hybridizations",
    "Hybridizations (a clone-by-probe table, or a list of hits)",
    TABLE_SUFFIXES,
    _detect_format,
    _read_files,
    HybridizationTableOptions,
)
