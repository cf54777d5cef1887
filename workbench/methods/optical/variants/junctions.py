"""Find the junctions between collinear runs of the queries, and cluster those of one event."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.core.arrays import group_indices_by_key
from workbench.core.column_table import ColumnTable
from workbench.methods.optical.noise.model import OpticalNoiseModel
from workbench.methods.optical.variants.axis import ReferenceAxis
from workbench.methods.optical.variants.paths import CollinearRuns, compute_sizing_sd

MAX_LOCAL_JUNCTION_BP = 10e6  # a longer junction within a chromosome is a translocation
JUNCTION_TOLERANCE_INTERVALS = 8  # mean intervals by which chance matches may displace a junction
MAX_FLANK_SHIFT_BP = 200e3  # between the flanks of two junctions of one event
OFFSET_TOLERANCE_SDS = 3.0  # of the difference between the offsets of two junctions of one event
MIN_OFFSET_TOLERANCE_BP = 2.5e3
MAX_OFFSET_TOLERANCE_BP = 15e3


@dataclass(frozen=True, eq=False)
class Junctions(ColumnTable):
    """In the arrays with two columns, the lower reference position comes first."""

    owner: IntArray  # a query
    points: IntArray  # indices into the runs' path
    positions: FloatArray  # of the two flanking sites, on the `ReferenceAxis`
    arms: IntArray  # -1 if the reference left of the flank is joined, 1 if the right
    gap: FloatArray  # bp of the query between the flanks
    query_bp: FloatArray  # the middle of that gap

    @property
    def offset(self) -> FloatArray:
        """A value that does not depend on which sites flank the junction.

        With opposite arms it is the change in length. With equal arms it is -2 arm times the
        centre of the reversal.
        """
        return self.gap - (self.arms * self.positions).sum(axis=1)

    @property
    def is_local(self) -> BoolArray:
        return self.positions[:, 1] - self.positions[:, 0] < MAX_LOCAL_JUNCTION_BP

    @property
    def is_reversal(self) -> BoolArray:
        return self.is_local & (self.arms[:, 0] == self.arms[:, 1])

    def estimate_breakpoints(self) -> FloatArray:
        """Return two breakpoints of a cluster that give its median offset with no gap."""
        flanks, arms = np.median(self.positions, axis=0), self.arms[0]
        return flanks - arms * (np.median(self.offset) + arms @ flanks) / 2


def compute_junction_tolerance(noise: OpticalNoiseModel) -> float:
    return JUNCTION_TOLERANCE_INTERVALS * noise.spacing_kb * 1000


def extract_junctions(runs: CollinearRuns, axis: ReferenceAxis, tolerance_bp: float) -> Junctions:
    """Omit junctions that only link two contig ends of the reference, or close a circle."""
    path, last = runs.path, runs.junction_points
    last = last[path.owner[last] == path.owner[last + 1]]
    points = np.column_stack([last, last + 1])
    arms = path.direction[points] * np.array([-1, 1])
    order = np.argsort(path.reference_bp[points], axis=1, kind="stable")
    points, arms = (np.take_along_axis(column, order, 1) for column in (points, arms))
    positions = path.reference_bp[points]
    junctions = Junctions(
        path.owner[last],
        points,
        positions,
        arms,
        path.measure_distance(last, last + 1),
        path.bp[points].mean(axis=1),
    )
    contigs = axis.find_contigs(positions)
    before = positions - axis.bases[contigs]
    skipped = np.where(arms > 0, before, axis.reference.lengths[contigs] - before)
    return junctions.select_rows(skipped.max(axis=1, initial=0) > tolerance_bp)


def cluster_junctions(junctions: Junctions, noise: OpticalNoiseModel) -> list[IntArray]:
    """Return the rows of each cluster: junctions with one offset at about the same flanks."""
    if not len(junctions.owner):
        return []
    offset, positions = junctions.offset, junctions.positions
    is_indel = junctions.is_local & ~junctions.is_reversal
    # A tandem duplication shows as an insertion or as a backward jump, so the arms may be swapped.
    category = np.where(is_indel, 0, junctions.arms @ [2, 1])
    points = np.column_stack(
        [positions / MAX_FLANK_SHIFT_BP, offset / MAX_OFFSET_TOLERANCE_BP, 2 * category]
    )
    pairs = KDTree(points).query_pairs(1, p=np.inf, output_type="ndarray")
    deviations = compute_sizing_sd(noise, junctions.gap)[pairs]
    tolerance = MIN_OFFSET_TOLERANCE_BP + OFFSET_TOLERANCE_SDS * deviations.max(axis=1, initial=0)
    low, high = positions[pairs, 0].max(axis=1), positions[pairs, 1].min(axis=1)
    reach = compute_junction_tolerance(noise) + np.where(is_indel, offset.clip(0), 0)[pairs[:, 0]]
    pairs = pairs[(np.ptp(offset[pairs], axis=1) < tolerance) & (low - high < reach)]
    return _find_components(pairs, len(points))


def group_by_locus(clusters: list[Junctions], tolerance_bp: float) -> list[list[Junctions]]:
    """Group the clusters that share a flank, and so may be views of one event."""
    if not clusters:
        return []
    flanks = np.concatenate([np.median(cluster.positions, axis=0) for cluster in clusters])
    pairs = KDTree(flanks[:, None]).query_pairs(tolerance_bp, output_type="ndarray") // 2
    return [[clusters[row] for row in rows] for rows in _find_components(pairs, len(clusters))]


def _find_components(pairs: IntArray, count: int) -> list[IntArray]:
    links = sparse.coo_array((np.ones(len(pairs)), pairs.T), (count, count))
    return group_indices_by_key(connected_components(links, directed=False)[1])
