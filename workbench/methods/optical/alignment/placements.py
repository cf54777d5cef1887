"""Convert alignments to placements. Row i is molecule i's best alignment; all others follow."""

from collections.abc import Mapping

import numpy as np

from workbench.core.array_types import AnyArray, BoolArray, IntArray
from workbench.maps.model import UNPLACED, Placements
from workbench.methods.optical.aligner.results import Alignments
from workbench.methods.optical.datasets import SiteMaps

NO_ALIGNMENT = -1


def index_alignments_by_row(alignments: Alignments, molecule_count: int) -> IntArray:
    """Return the alignment index of each placement row, or NO_ALIGNMENT."""
    best = np.full(molecule_count, NO_ALIGNMENT)
    best[alignments.query[alignments.is_best]] = np.flatnonzero(alignments.is_best)
    return np.append(best, np.flatnonzero(~alignments.is_best))


def gather_by_row(values: AnyArray, alignment_indices: IntArray, default: object) -> AnyArray:
    return np.append(values, np.array(default, values.dtype))[alignment_indices]


def _compute_ranks(alignments: Alignments) -> IntArray:
    """Rank each molecule's alignments, with its pieces before any secondary alignment."""
    order = np.lexsort((alignments.is_secondary, alignments.query))
    ranks = np.zeros(len(alignments), np.int64)
    ranks[order] = np.arange(len(alignments)) - alignments.best_indices
    return ranks.clip(max=np.iinfo(np.int16).max)


def to_placements(
    alignments: Alignments,
    is_placed: BoolArray,
    molecules: SiteMaps,
    extra_columns: Mapping[str, tuple[AnyArray, object]],
) -> Placements:
    """Return the placements. An extra column is (value per alignment, default if unaligned)."""
    alignment_indices = index_alignments_by_row(alignments, len(molecules))
    lengths = molecules.lengths[alignments.query]
    columns: dict[str, tuple[AnyArray, object]] = {
        "group": (np.where(is_placed, alignments.target, UNPLACED), UNPLACED),
        "start": (alignments.target_start, np.nan),
        "end": (alignments.target_end, np.nan),
        "strand": (alignments.strand, 0),
        "score": (alignments.score, np.nan),
        "rank": (_compute_ranks(alignments), 0),
        "item_start": (alignments.query_start / lengths, 0),
        "item_end": (alignments.query_end / lengths, 1),
        **extra_columns,
    }
    return Placements.from_columns(
        len(alignment_indices),
        item=np.append(np.arange(len(molecules)), alignments.query[~alignments.is_best]),
        **{
            name: gather_by_row(values, alignment_indices, default)
            for name, (values, default) in columns.items()
        },
    )
