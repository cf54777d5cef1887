"""Split alignments into chunks: the regions between consecutive matched pairs of sites."""

from dataclasses import dataclass

import numpy as np

from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.core.column_table import ColumnTable
from workbench.methods.optical.aligner.results import Alignments
from workbench.methods.optical.datasets import SiteMaps


@dataclass(frozen=True, eq=False)
class AlignmentChunks(ColumnTable):
    alignment: IntArray
    pair: IntArray  # index of the pair that ends the chunk
    query_kb: FloatArray
    target_kb: FloatArray
    false: IntArray  # number of unmatched query sites
    missed: IntArray  # number of unmatched target sites
    outlier: BoolArray


def extract_chunks(alignments: Alignments, queries: SiteMaps, targets: SiteMaps) -> AlignmentChunks:
    pairs, alignment_indices = alignments.pairs, alignments.alignment_indices
    last = np.flatnonzero(np.diff(alignment_indices) == 0) + 1
    first, alignment = last - 1, alignment_indices[last]
    query_positions, target_positions = alignments.compute_pair_positions(queries, targets)
    left = np.where(alignments.strand[alignment] > 0, first, last)
    query_step = np.abs(pairs.query_site[last] - pairs.query_site[first])
    target_step = pairs.target_site[last] - pairs.target_site[first]
    target_step %= targets.site_counts[alignments.target[alignment]]
    return AlignmentChunks(
        alignment,
        last,
        np.abs(query_positions[last] - query_positions[first]) / 1000,
        (target_positions[last] - target_positions[first]) / 1000,
        (query_step - pairs.query_sites[left]).clip(0),
        (target_step - pairs.target_sites[first]).clip(0),
        pairs.outlier[last],
    )
