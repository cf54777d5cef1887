"""Processing of long contigs one stretch at a time, and only where they have changed."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from workbench.compute.jobs import Job, split_range
from workbench.core.array_types import (
    BoolArray,
    FloatArray,
)
from workbench.core.arrays import split_at_gaps
from workbench.methods.clone_assembly.model.contig import Contig
from workbench.methods.clone_assembly.model.fingerprint_model import FingerprintModel

Result = TypeVar("Result")

ITEMS_PER_BLOCK = 500  # clones in one thread-pool task
MAX_UNSPLIT_ITEMS, MAX_CORE_ITEMS = 300, 1500  # clones; bound the size of a task
# Clone lengths, outwards from a change: the region it affects, the anchor for splicing, and
# context.
INFLUENCE_RADIUS, ANCHOR_WIDTH, CONTEXT_WIDTH = 1.0, 0.7, 1.3


class ContigStretch(NamedTuple):
    """A range of a contig, with enough context to score as it would in the whole contig."""

    contig_index: int
    core: slice  # indices into the contig
    part: Contig
    inner: slice  # the core, within `part`


def map_contigs(
    job: Job, stage: str, work: Callable[[Contig], Result], contigs: Sequence[Contig]
) -> list[Result]:
    """Return `work(contig)` for each contig, batching small contigs into one task."""
    blocks = np.cumsum([len(contig) + 10 for contig in contigs]) // ITEMS_PER_BLOCK
    bounds = [*np.flatnonzero(np.diff(blocks, prepend=-1)).tolist(), len(contigs)]
    batches = [contigs[start:stop] for start, stop in pairwise(bounds)]
    batch_results = job.map_blocks(stage, lambda batch: [work(contig) for contig in batch], batches)
    return [result for batch in batch_results for result in batch]


def map_stretches(
    job: Job,
    stage: str,
    work: Callable[[ContigStretch], Result],
    contigs: Sequence[Contig],
    changed: BoolArray,
    typical_length: float,
) -> list[list[tuple[ContigStretch, Result]]]:
    """Return each contig's stretches around `changed` clones, left to right, with results."""
    stretch_by_part = {
        stretch.part: stretch
        for contig_index, contig in enumerate(contigs)
        for stretch in _find_stretches(contig_index, contig, changed[contig.items], typical_length)
    }
    results = map_contigs(
        job, stage, lambda part: work(stretch_by_part[part]), list(stretch_by_part)
    )
    by_contig: list[list[tuple[ContigStretch, Result]]] = [[] for _ in contigs]
    for stretch, result in zip(stretch_by_part.values(), results, strict=True):
        by_contig[stretch.contig_index].append((stretch, result))
    return by_contig


def _find_stretches(
    contig_index: int, contig: Contig, changed: BoolArray, typical_length: float
) -> list[ContigStretch]:
    if not changed.any():
        return []
    if len(contig) <= MAX_UNSPLIT_ITEMS:
        return [ContigStretch(contig_index, slice(0, len(contig)), contig, slice(0, len(contig)))]
    middle, margin, stretches = contig.middle, (ANCHOR_WIDTH + CONTEXT_WIDTH) * typical_length, []
    changed_positions = middle[changed]
    for run in split_at_gaps(changed_positions, 2 * (margin + typical_length)):
        bounds = (
            changed_positions[run[[0, -1]]] + np.array([-1, 1]) * INFLUENCE_RADIUS * typical_length
        )
        low, high = np.searchsorted(middle, bounds)
        for first, last in (low + np.array(split_range(high - low, MAX_CORE_ITEMS))).tolist():
            begin, end = np.searchsorted(
                middle, [middle[first] - margin, middle[last - 1] + margin]
            )
            begin, end = max(min(begin, first - 1), 0), max(end, last + 1)
            inner = slice(first - begin, last - begin)
            stretches.append(
                ContigStretch(contig_index, slice(first, last), contig[begin:end], inner)
            )
    return stretches


def polish_contigs(
    model: FingerprintModel, contigs: Sequence[Contig], changed: BoolArray, job: Job
) -> list[Contig]:
    stage, typical_length = "Building consensus maps", model.typical_clone_length
    results = map_stretches(
        job,
        stage,
        lambda stretch: model.polish_contig(stretch.part),
        contigs,
        changed,
        typical_length,
    )
    return [
        _splice_stretches(contig, parts, typical_length)
        for contig, parts in zip(contigs, results, strict=True)
    ]


def _splice_stretches(
    contig: Contig, parts: list[tuple[ContigStretch, Contig]], typical_length: float
) -> Contig:
    """Insert the polished cores, shifting the clones right of each core by its growth."""
    if not parts:
        return contig
    if parts[0][0].part is contig:
        return parts[0][1]
    shifts, growth = np.zeros(len(contig)), np.zeros(len(contig) + 1)
    lengths = contig.end - contig.start
    for (_, core, old, inner), new in parts:
        middle, length = old.transfer_layout(new)
        displacement = middle - old.middle
        left, right = (
            np.median(
                displacement[np.abs(old.middle - old.middle[edge]) <= ANCHOR_WIDTH * typical_length]
            )
            for edge in (inner.start, inner.stop - 1)
        )
        shifts[core], lengths[core] = displacement[inner] - left, length[inner]
        growth[core.stop] += right - left
    return Contig.from_midpoints(
        contig.items, contig.middle + shifts + np.cumsum(growth)[:-1], lengths
    )


def score_stretches(
    job: Job,
    stage: str,
    score: Callable[[Contig], tuple[FloatArray | BoolArray, FloatArray]],
    contigs: Sequence[Contig],
    changed: BoolArray,
    typical_length: float,
) -> list[FloatArray]:
    """Return the two values that `score` gives each clone, or NaN far from any change."""
    results = map_stretches(
        job, stage, lambda stretch: np.stack(score(stretch.part)), contigs, changed, typical_length
    )
    tables = [np.full((2, len(contig)), np.nan) for contig in contigs]
    for table, parts in zip(tables, results, strict=True):
        for stretch, values in parts:
            table[:, stretch.core] = values[:, stretch.inner]
    return tables
