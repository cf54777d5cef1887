"""A fitted library of restriction fingerprints, and the classification of its flawed clones."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workbench.core.array_types import BoolArray, TextArray
from workbench.core.arrays import gather_ragged
from workbench.methods.clone_assembly.assembler.fitted_library import FittedLibrary, JoinLandmarks
from workbench.methods.clone_assembly.assembler.passes import Assembly
from workbench.methods.clone_assembly.assembler.seed_contigs import compute_pair_threshold
from workbench.methods.clone_assembly.model.contig import Contig
from workbench.methods.clone_assembly.model.fingerprint_model import CloneOverlaps
from workbench.methods.clones.consensus.band_model import BandModel
from workbench.methods.clones.datasets import Fingerprints
from workbench.methods.clones.fitting.lane_shifts import MIN_REPORTED_SHIFT
from workbench.methods.clones.library.plates import Wells, parse_wells
from workbench.methods.clones.noise.model import CloneNoiseModel
from workbench.methods.clones.noise.normalized_gel import NormalizedGel
from workbench.methods.clones.noise.off_scale import OFF_SCALE

# A lane has failed below this fraction of the median band count, or below this count.
MIN_BAND_FRACTION, MIN_BANDS = 0.2, 3
MIN_CONTAINED_FRACTION = 0.7  # of a neighbour's bands that a contaminated well shows
ADJACENT_WELL_COUNT, MIN_TWIN_RATIO = 8, 0.8  # twins: ratio of the smaller lane to the larger
MIXED_WELL_FACTOR = 1.6  # times the typical band count; a larger lane holds two clones


def compute_min_band_count(gel: NormalizedGel) -> float:
    """Return the band count below which a lane has failed."""
    counts = gel.band_counts[gel.band_counts >= MIN_BANDS]
    return max(MIN_BAND_FRACTION * float(np.median(counts)) if len(counts) else 0, MIN_BANDS)


def find_usable_lanes(gel: NormalizedGel) -> BoolArray:
    return gel.band_counts >= compute_min_band_count(gel)


@dataclass(frozen=True, eq=False)
class FittedBandLibrary(FittedLibrary):
    model: BandModel

    @classmethod
    def from_stored(
        cls, library: Fingerprints, noise: CloneNoiseModel, overlaps: CloneOverlaps
    ) -> "FittedBandLibrary":
        gel = NormalizedGel(library, noise)
        return cls(BandModel(gel, noise), overlaps, find_usable_lanes(gel))

    @cached_property
    def wells(self) -> Wells:
        return parse_wells(self.model.gel.library.names)

    def find_join_landmarks(self, first: Contig, second: Contig) -> JoinLandmarks:
        hits, end_positions = self.model.gel.hits, self.model.gel.end_positions
        first_markers, second_markers = (
            hits.marker[gather_ragged(hits.offsets, end.items)[1]] for end in (first, second)
        )
        return JoinLandmarks(
            tuple(hits.names[np.intersect1d(first_markers, second_markers)].tolist()),
            end_positions.find_shared_locus(first.items, second.items),
        )

    def find_suspects(self) -> tuple[int, ...]:
        """Return cross-contaminated adjacent wells, which would support each other's false join."""
        lengths, pairs = self.model.lengths, self.overlaps
        similar = (pairs.fraction > MIN_CONTAINED_FRACTION) & (
            pairs.log_ratio > compute_pair_threshold(len(lengths))
        )
        similar_pairs = np.stack([pairs.first[similar], pairs.second[similar]])
        adjacent = similar_pairs[:, self.wells.compute_distance(*similar_pairs) == 1]
        expected_count = similar_pairs.shape[1] * ADJACENT_WELL_COUNT / len(lengths)
        if adjacent.shape[1] < 2 * expected_count:  # as among the clones of one small region
            return ()
        twins = lengths[adjacent].min(axis=0) > MIN_TWIN_RATIO * lengths[adjacent].max(axis=0)
        return tuple(np.unique(adjacent[:, twins]).tolist())

    def classify_flaws(self, assembly: Assembly) -> TextArray:
        flaws, model = super().classify_flaws(assembly), self.model
        shifted = np.flatnonzero(np.abs(model.noise.shifts) > MIN_REPORTED_SHIFT)
        flaws[shifted[flaws[shifted] == ""]] = "shifted"
        flaws[model.noise.off_scale] = OFF_SCALE
        for item in [*assembly.chimeras, *assembly.questionable]:
            oversized = model.lengths[item] > MIXED_WELL_FACTOR * model.typical_clone_length
            if (oversized and item in assembly.chimeras) or self.find_contaminant(item) is not None:
                flaws[item] = "contaminated"
        return flaws

    def find_contaminant(self, item: int) -> int | None:
        """Return the clone of an adjacent well whose bands this lane also shows, if any."""
        partners, lengths = self.neighbours.get_neighbours(item), self.model.lengths
        pairs = self.overlaps.select_rows(self.neighbours.get_pair_indices(item))
        contained = (pairs.log_ratio > compute_pair_threshold(len(lengths)) / 3) & (
            pairs.fraction > MIN_CONTAINED_FRACTION
        )
        adjacent = self.wells.compute_distance(np.full(len(partners), item), partners) == 1
        sources = partners[contained & adjacent & (lengths[partners] <= lengths[item])]
        return int(sources[0]) if len(sources) else None
