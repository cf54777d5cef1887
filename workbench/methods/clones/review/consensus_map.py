"""A contig's consensus band map in the file's unit, with each clone's bands matched to it."""

from typing import NamedTuple

import numpy as np

from workbench.core.array_types import (
    FloatArray,
    IntArray,
)
from workbench.core.arrays import compute_offsets, concatenate_ranges, gather_ragged
from workbench.methods.clone_assembly.model.contig import Contig
from workbench.methods.clones.consensus.band_model import ConsensusBands
from workbench.methods.clones.noise.normalized_gel import NormalizedGel
from workbench.methods.clones.overlaps.matching import allocate_candidates, keep_best_matching

MATCH_TOLERANCE = 3.0  # band SDs; closer consensus bands of two contigs may be one band


class ConsensusMap(NamedTuple):
    """The first five fields have one entry per consensus band, from left to right.

    The clone in row i of the contig has the entries offsets[i]:offsets[i + 1] of the last two.
    """

    position: FloatArray
    value: FloatArray
    channel: IntArray
    support: IntArray  # clones that show the band
    depth: IntArray  # clones that span it
    offsets: IntArray
    band: IntArray  # index into the library's bands
    column: IntArray  # index of the consensus band; -1 for an extra band


def select_true_bands(gel: NormalizedGel, bands: ConsensusBands) -> IntArray:
    """Return the indices of the bands more likely true than false, from left to right."""
    indices = np.flatnonzero((bands.true_probability > 0.5) & (bands.value < gel.first_marker))
    return indices[np.argsort(bands.position[indices], kind="stable")]


def create_consensus_map(gel: NormalizedGel, contig: Contig, bands: ConsensusBands) -> ConsensusMap:
    true_bands = select_true_bands(gel, bands)
    columns = np.full(len(bands.true_probability), -1, np.int32)
    columns[true_bands] = np.arange(len(true_bands))
    source = gel.source[gather_ragged(gel.lanes.offsets, contig.items)[1]]
    position, support = bands.position[true_bands], bands.support[true_bands].astype(np.int32)
    depth = np.searchsorted(np.sort(contig.start), position, "right")
    depth -= np.searchsorted(np.sort(contig.end), position)
    return ConsensusMap(
        position,
        *gel.noise.axis.from_units(bands.value[true_bands]),
        support,
        np.maximum(depth, support),
        compute_offsets(gel.band_counts[contig.items]),
        source[source >= 0].astype(np.int32),
        columns[bands.labels[source >= 0]],
    )


def find_shared_bands(
    gel: NormalizedGel, first_bands: ConsensusBands, second_bands: ConsensusBands, tolerance: float
) -> tuple[FloatArray, FloatArray]:
    """Return the positions, in each consensus, of the bands that both have within `tolerance`."""
    first, second = select_true_bands(gel, first_bands), select_true_bands(gel, second_bands)
    first = first[np.argsort(first_bands.value[first])]
    second = second[np.argsort(second_bands.value[second])]
    low, high = np.searchsorted(
        second_bands.value[second],
        np.add.outer([-MATCH_TOLERANCE, MATCH_TOLERANCE], first_bands.value[first]),
    )
    first_index = np.repeat(np.arange(len(first)), high - low)
    second_index = concatenate_ranges(low, high - low)
    distance = (
        np.abs(
            first_bands.position[first[first_index]] - second_bands.position[second[second_index]]
        )
        / tolerance
    )
    close = np.flatnonzero(distance < 1)
    candidates = allocate_candidates(len(close))
    candidates.first[: len(close)] = first_index[close]
    candidates.second[: len(close)] = second_index[close]
    candidates.odds[: len(close)] = 3 - distance[close]
    count = keep_best_matching(candidates, len(close))
    first, second = first[candidates.first[:count]], second[candidates.second[:count]]
    return first_bands.position[first], second_bands.position[second]
