"""Each query's matched sites in query order, and their division into collinear runs."""

from dataclasses import dataclass

import numpy as np

from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.core.column_table import ColumnTable
from workbench.methods.optical.aligner.results import Alignments
from workbench.methods.optical.datasets import SiteMaps
from workbench.methods.optical.noise.model import OpticalNoiseModel
from workbench.methods.optical.regions.intervals import overlaps_any
from workbench.methods.optical.variants.axis import ReferenceAxis

# A change in length is a junction from the first size on, and ends a run from the second. The
# ranges overlap, so that no variant is sized only from the molecules that measure it too long.
MIN_JUNCTION_BP, MIN_RUN_BREAK_BP = 10e3, 16e3
MIN_JUNCTION_SDS = 5.0  # of the sizing error
MAX_ARRAY_CHANGE_BP = 300e3  # a greater change across a tandem array is a junction
MIN_RUN_SITES = 5  # fewer sites are often matched by chance


@dataclass(frozen=True, eq=False)
class MatchedSitePath(ColumnTable):
    """Sites that are matched in the reference, sorted by owner and by position in the owner."""

    owner: IntArray  # a query
    bp: FloatArray  # in the owner
    scale: FloatArray  # true over measured size
    reference_bp: FloatArray  # on the `ReferenceAxis`
    direction: IntArray  # 1 if `reference_bp` increases with `bp`
    site: IntArray  # index into the positions of all queries
    alignment: IntArray

    def measure_distance(self, first: IntArray, second: IntArray) -> FloatArray:
        scale = (self.scale[first] + self.scale[second]) / 2
        return np.abs(self.bp[second] - self.bp[first]) * scale


@dataclass(frozen=True, eq=False)
class PathSteps(ColumnTable):
    """The steps from each site of a path to the next."""

    first: IntArray  # index into the path
    low: FloatArray  # on the `ReferenceAxis`
    high: FloatArray
    change: FloatArray  # bp more than in the reference
    same_direction: BoolArray


def compute_sizing_sd(noise: OpticalNoiseModel, bp: FloatArray) -> FloatArray:
    """The stretch is estimated, so its error adds to the SD of a long span."""
    return np.sqrt(1e6 * noise.compute_variance(bp / 1000) + (bp * noise.stretch_sd / 4) ** 2)


def build_path(alignments: Alignments, queries: SiteMaps, axis: ReferenceAxis) -> MatchedSitePath:
    """`alignments` must be pieces, without secondary alignments."""
    row = alignments.alignment_indices
    query_bp, target_bp = alignments.compute_pair_positions(queries, axis.reference)
    owner, target = alignments.query[row], alignments.target[row]
    path = MatchedSitePath(
        owner,
        query_bp,
        1 / alignments.stretch[row],
        axis.bases[target] + target_bp % (axis.reference.lengths[target] + 1),
        alignments.strand[row],
        queries.offsets[owner] + alignments.pairs.query_site,
        row,
    )
    kept = np.flatnonzero(_find_uncontested_pairs(alignments, query_bp))
    return path.select_rows(kept[np.argsort(path.site[kept], kind="stable")])


def _find_uncontested_pairs(alignments: Alignments, query_bp: FloatArray) -> BoolArray:
    """Mask out the chance matches of a piece within a shorter piece that it spans."""
    kept = np.ones(len(query_bp), bool)
    ends = np.sort([query_bp[pairs] for pairs in alignments.end_pairs], axis=0)
    bounds = np.searchsorted(alignments.query, [alignments.query, alignments.query + 1])
    for row in np.flatnonzero(bounds[1] - bounds[0] > 1).tolist():
        for other_row in range(*bounds[:, row]):
            if (alignments.matched[other_row], row) > (alignments.matched[row], other_row):
                pairs = slice(*alignments.offsets[other_row : other_row + 2])
                kept[pairs] &= (query_bp[pairs] < ends[0, row]) | (query_bp[pairs] > ends[1, row])
    return kept


def compute_steps(path: MatchedSitePath) -> PathSteps:
    first = np.flatnonzero(np.diff(path.owner) == 0)
    start, end = path.reference_bp[first], path.reference_bp[first + 1]
    change = path.measure_distance(first, first + 1) - (end - start) * path.direction[first]
    same_direction = path.direction[first] == path.direction[first + 1]
    return PathSteps(first, np.minimum(start, end), np.maximum(start, end), change, same_direction)


class CollinearRuns:
    """The ranges of queries that follow the reference without a junction, sorted by `low`.

    Sites inside a tandem array are left out, since they match any of its units. One step then
    measures the whole array.
    """

    def __init__(
        self, path: MatchedSitePath, axis: ReferenceAxis, noise: OpticalNoiseModel
    ) -> None:
        positions = path.reference_bp
        path = path.select_rows(~overlaps_any(positions - 1, positions + 1, *axis.tandem_arrays))
        counts = np.diff(
            np.flatnonzero(_measure_discordance(path, axis, noise)), append=len(path.owner)
        )
        self.path = path = path.select_rows(np.repeat(counts >= MIN_RUN_SITES, counts))
        discordance = _measure_discordance(path, axis, noise)
        self.junction_points = np.flatnonzero(discordance)[1:] - 1  # the site before each junction
        first = np.flatnonzero(discordance >= MIN_RUN_BREAK_BP)
        last = np.append(first, len(path.owner))[1:] - 1
        ends = np.sort([path.reference_bp[first], path.reference_bp[last]], axis=0)
        order = np.argsort(ends[0], kind="stable")
        self.first = first[order]
        self.last = last[order]
        self.low = ends[0, order]
        self.high = ends[1, order]
        self.owner = path.owner[self.first]
        self._max_length = (self.high - self.low).max(initial=0)

    def find_overlapping(self, low: float, high: float) -> IntArray:
        """Return the runs that start at or before `high` and end at or after `low`.

        With `low` above `high`, those are the runs that span the range between them.
        """
        runs = np.arange(*np.searchsorted(self.low, [low - self._max_length - 1, high], "right"))
        return runs[self.high[runs] >= low]


def _measure_discordance(
    path: MatchedSitePath, axis: ReferenceAxis, noise: OpticalNoiseModel
) -> FloatArray:
    """Return for each site the size in bp of the junction before it, or 0 if there is none.

    It is infinite at the start of a query and at a change of direction.
    """
    steps = compute_steps(path)
    large = steps.select_rows(np.abs(steps.change) >= MIN_JUNCTION_BP)
    first, size = large.first, np.abs(large.change)
    deviation = compute_sizing_sd(noise, path.measure_distance(first, first + 1))
    advances = (path.reference_bp[first + 1] - path.reference_bp[first]) * path.direction[first] > 0
    crosses_array = advances & overlaps_any(large.low, large.high, *axis.tandem_arrays)
    limit = np.where(crosses_array, MAX_ARRAY_CHANGE_BP, MIN_JUNCTION_SDS * deviation)
    sizes = np.full(len(path.owner), np.inf)
    sizes[steps.first[steps.same_direction] + 1] = 0
    sizes[first + 1] += np.where(size >= limit, size, 0)
    return sizes
