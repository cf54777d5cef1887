"""The `FingerprintModel` of restriction fingerprints, which scores against consensus bands."""

from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import (
    FloatArray,
    IntArray,
)
from workbench.core.arrays import compute_offsets, deduplicate_pairs
from workbench.methods.clone_assembly.model.contig import Contig
from workbench.methods.clone_assembly.model.fingerprint_model import (
    ContigScores,
    FingerprintModel,
    MatchWindow,
)
from workbench.methods.clones.consensus import end_profiles
from workbench.methods.clones.consensus.consensus_filter import (
    MARGIN_CELLS,
    FilterParameters,
    RecordArray,
    compute_band_variance,
)
from workbench.methods.clones.consensus.polishing import (
    average_by_lane,
    compute_consensus,
    polish_layout,
)
from workbench.methods.clones.consensus.windows import ExpectedBands, find_best_window
from workbench.methods.clones.noise.model import CloneNoiseModel
from workbench.methods.clones.noise.normalized_gel import NormalizedGel
from workbench.methods.clones.overlaps.screening import screen_pairs

CELLS_PER_CLONE = 24  # resolution of the consensus filter
SCREENED_CELLS = (8, 14, 27)  # profile depths that are screened, for short and long overlaps
SCREENED_PARTNERS = 3  # candidate pairs per end and depth
# A consensus is cached in blocks of this many clones, with this margin in clone lengths.
INDEX_BLOCK_CLONES, INDEX_MARGIN = 500, 3.5


class ConsensusBands(NamedTuple):
    """The consensus of a contig. `labels` maps each band of each clone, in order, to its entry."""

    position: FloatArray
    value: FloatArray
    support: FloatArray
    true_probability: FloatArray
    labels: IntArray
    fits: RecordArray  # of consensus_filter.FIT_DTYPE


class _ConsensusIndex(NamedTuple):
    """A consensus in order of position."""

    position: FloatArray
    bands: ExpectedBands
    sole_clone: IntArray  # the only clone that shows the band, or -1


class BandModel(FingerprintModel[end_profiles.ContigEndProfile]):
    def __init__(self, gel: NormalizedGel, noise: CloneNoiseModel) -> None:
        self.gel = gel
        self.noise = noise
        self.lanes = gel.lanes
        self.lengths = gel.band_counts / (noise.detection + noise.false_band_rate)
        cell = self.typical_clone_length / CELLS_PER_CLONE
        self.rates = FilterParameters(
            noise.detection,
            noise.false_band_rate,
            noise.systematic_variance,
            cell,
            noise.comigration_probability,
            noise.concordance,
            noise.misplacement,
        )
        self.overlap_grid = (np.arange(end_profiles.CELL_COUNT) + 1 - 2 * MARGIN_CELLS) * cell
        self._sizes = gel.lanes.sizes
        self._indexes: WeakKeyDictionary[Contig, dict[int, _ConsensusIndex]] = WeakKeyDictionary()

    def compute_consensus(self, contig: Contig) -> ConsensusBands:
        return ConsensusBands(*compute_consensus(self.lanes, *contig.to_arrays(), self.rates))

    def polish_contig(self, contig: Contig) -> Contig:
        """Space the consensus bands evenly and centre each clone on its bands, both ways."""
        if len(contig) < 2:
            return contig
        arrays = polish_layout(
            self.lanes, *contig.to_arrays(), self.lengths, self.gel.first_marker, self.rates
        )
        return Contig(*arrays)

    def _compute_offsets(self, contig: Contig) -> IntArray:
        return compute_offsets(self._sizes[contig.items])

    def score_contig(self, contig: Contig) -> ContigScores:
        from scipy.special import bdtrc

        bands = self.compute_consensus(contig)
        forward, backward = bands.fits, self.compute_consensus(contig.flip_orientation()).fits[::-1]
        ratios = forward["log_ratio"], backward["log_ratio"]
        sizes = self._sizes[contig.items]
        false_counts = sizes * average_by_lane(
            self._compute_offsets(contig),
            bands.labels,
            1 - bands.true_probability.astype(float),
            np.ones_like(bands.true_probability),
        )
        false_fraction = self.noise.false_band_rate / (
            self.noise.false_band_rate + self.noise.detection
        )
        false_p_values = bdtrc(
            np.floor(false_counts).astype(int) - 1, sizes, min(1.5 * false_fraction + 0.03, 1)
        )
        missed_fraction = min(1.5 * (1 - self.noise.detection) + 0.03, 1)
        missed_p_values = [
            bdtrc(
                (fit["confident"] - fit["confident_seen"]).astype(int) - 1,
                fit["confident"].astype(int),
                missed_fraction,
            )
            for fit in (forward, backward)
        ]
        return ContigScores(
            float(ratios[0].sum() + ratios[1].sum()) / 2,
            np.maximum(*ratios),
            np.minimum(ratios[0], np.roll(ratios[1], 1)),
            np.minimum(false_p_values, np.minimum(*missed_p_values)),
            bands,
        )

    def compute_end_profile(self, contig: Contig) -> end_profiles.ContigEndProfile:
        fields = end_profiles.compute_end_profile(self.lanes, *contig.to_arrays(), self.rates)
        return end_profiles.ContigEndProfile(*fields, self.gel.end_positions.get_loci(contig.items))

    def screen_end_pairs(
        self, profiles: Sequence[end_profiles.ContigEndProfile], job: Job
    ) -> IntArray:
        lanes = end_profiles.iter_screening_lanes(profiles, SCREENED_CELLS)
        near = self.gel.end_positions.find_near_pairs([profile.loci for profile in profiles])
        return deduplicate_pairs(
            [near, *(screen_pairs(screened, SCREENED_PARTNERS, job) for screened in lanes)]
        )

    def compute_overlap_curve(
        self, first: end_profiles.ContigEndProfile, second: end_profiles.ContigEndProfile
    ) -> FloatArray:
        curve = end_profiles.compute_overlap_curve(first, second, self.rates)
        return curve + self.gel.end_positions.compute_log_ratio(first.loci, second.loci)

    def find_windows(self, item: int, loci: Sequence[tuple[Contig, float]]) -> list[MatchWindow]:
        lane = slice(self.lanes.offsets[item], self.lanes.offsets[item + 1])
        value, inverse_density = self.lanes.value[lane], self.lanes.inverse_density[lane]
        radius = self.lengths[item] + self.typical_clone_length / 2
        regions = [
            (contig, *self._get_expected_bands(contig, middle, radius, item))
            for contig, middle in loci
        ]
        windows = []
        while regions:
            results = [
                find_best_window(value, inverse_density, expected_bands)
                for _, _, expected_bands in regions
            ]
            best = max(range(len(results)), key=lambda index: results[index][2])
            contig, position, _ = regions.pop(best)
            first, last, log_ratio, explained = results[best]
            if last == first:
                break
            windows.append(
                MatchWindow(contig, position[first] - 0.5, position[last - 1] + 0.5, log_ratio)
            )
            value, inverse_density = value[~explained], inverse_density[~explained]
        return windows

    def _get_expected_bands(
        self, contig: Contig, middle: float, radius: float, item: int
    ) -> tuple[FloatArray, ExpectedBands]:
        block = int(np.searchsorted(contig.middle[1:], middle)) // INDEX_BLOCK_CLONES
        cache = self._indexes.setdefault(contig, {})
        if block not in cache:
            span = contig.middle[block * INDEX_BLOCK_CLONES :][:INDEX_BLOCK_CLONES][[0, -1]]
            span = span + np.array([-1, 1]) * INDEX_MARGIN * self.typical_clone_length
            cache[block] = self._index_consensus(
                contig[slice(*np.searchsorted(contig.middle, span))]
            )
        position, expected_bands, sole_clone = cache[block]
        indices = slice(*np.searchsorted(position, [middle - radius, middle + radius]))
        expected = expected_bands.expected[indices] * (sole_clone[indices] != item)
        return position[indices], ExpectedBands(
            expected_bands.value[indices], expected_bands.variance[indices], expected
        )

    def _index_consensus(self, contig: Contig) -> _ConsensusIndex:
        bands = self.compute_consensus(contig)
        source_clone = np.empty(len(bands.true_probability), np.int32)
        source_clone[bands.labels] = np.repeat(contig.items, self._sizes[contig.items])
        order = np.flatnonzero(bands.true_probability > 0.1)
        order = order[np.argsort(bands.position[order])]
        support = bands.support[order]
        variance = 1 + compute_band_variance(support, self.noise.systematic_variance)
        expected_bands = ExpectedBands(
            bands.value[order], variance, self.noise.detection * bands.true_probability[order]
        )
        return _ConsensusIndex(
            bands.position[order], expected_bands, np.where(support > 1, -1, source_clone[order])
        )
