"""One alignment laid out as a ladder plot, in target coordinates (bp)."""

from dataclasses import dataclass

import numpy as np

from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.core.arrays import concatenate_ranges
from workbench.core.charts import Columns
from workbench.core.datasets import to_text_array
from workbench.methods.optical.aligner.chunks import extract_chunks
from workbench.methods.optical.aligner.results import Alignments
from workbench.methods.optical.datasets import SiteMaps, get_circular_flags
from workbench.methods.optical.noise.model import OpticalNoiseModel
from workbench.methods.optical.review.site_states import MATCHED, OUTSIDE, UNMATCHED, UNRESOLVED

MARGIN_FRACTION = 0.02  # of the span, shown as context on each side


@dataclass(frozen=True, eq=False)
class LadderRail:
    start: float
    end: float
    sites: FloatArray
    states: IntArray
    rungs: FloatArray  # the position of each matched pair


@dataclass(frozen=True, eq=False)
class Ladder:
    """Each array has an entry for each chunk; chunk i lies between rungs i and i + 1."""

    target: LadderRail
    query: LadderRail
    target_kb: FloatArray
    query_kb: FloatArray  # corrected for the query's stretch
    z_scores: FloatArray  # the sizing error in standard deviations
    outlier: BoolArray
    missed: IntArray
    false: IntArray

    def to_columns(self) -> Columns:
        return {
            "start": self.target.rungs[:-1].round(),
            "reference_kb": self.target_kb,
            "molecule_kb": self.query_kb,
            "standard_deviations": self.z_scores,
            "missed": self.missed,
            "false": self.false,
            "remark": to_text_array(np.where(self.outlier, "insertion or deletion", "")),
        }


def build_ladder(
    alignments: Alignments,
    index: int,
    queries: SiteMaps,
    targets: SiteMaps,
    noise: OpticalNoiseModel,
) -> Ladder:
    alignment = alignments.select_rows([index])
    query, target, pairs = int(alignment.query[0]), int(alignment.target[0]), alignment.pairs
    stretch = float(alignment.stretch[0]) or 1.0
    query_positions, target_positions = alignment.compute_pair_positions(queries, targets)
    slope = alignment.strand[0] / stretch
    shift = float(np.median(target_positions - slope * query_positions))
    ends = np.sort(shift + slope * np.array([0, queries.lengths[query]]))
    covered = np.sort(shift + slope * np.array([alignment.query_start[0], alignment.query_end[0]]))
    sites, rungs = shift + slope * queries.get_sites(query), shift + slope * query_positions
    states = np.where(_is_unaligned(sites, rungs, covered, pairs.outlier), OUTSIDE, UNMATCHED)
    states[concatenate_ranges(pairs.query_site, pairs.query_sites)] = MATCHED
    query_rail = LadderRail(ends[0], ends[1], sites, states, rungs)
    covered += (target_positions - rungs)[[0, -1]]

    chunks = extract_chunks(alignment, queries, targets)
    error = chunks.query_kb / stretch - chunks.target_kb
    return Ladder(
        _build_target_rail(alignment, targets, target, target_positions, (ends, covered), noise),
        query_rail,
        chunks.target_kb,
        chunks.query_kb / stretch,
        error / np.sqrt(noise.compute_variance(chunks.target_kb)),
        chunks.outlier,
        chunks.missed,
        chunks.false,
    )


def _is_unaligned(
    sites: FloatArray, rungs: FloatArray, covered: FloatArray, outlier: BoolArray
) -> BoolArray:
    """Return whether each site lies beyond the alignment or inside an outlier chunk."""
    in_outlier = np.append(outlier, False)[np.searchsorted(rungs, sites)]
    return in_outlier | (sites < covered[0]) | (sites > covered[1])


def _build_target_rail(
    alignment: Alignments,
    targets: SiteMaps,
    target: int,
    rungs: FloatArray,
    extents: tuple[FloatArray, FloatArray],
    noise: OpticalNoiseModel,
) -> LadderRail:
    (ends, covered), length, sites = extents, targets.lengths[target], targets.get_sites(target)
    left, right = min(ends[0], covered[0]), max(ends[1], covered[1])
    left, right = left - MARGIN_FRACTION * (right - left), right + MARGIN_FRACTION * (right - left)
    matched = np.zeros(len(sites), bool)
    matched[concatenate_ranges(alignment.pairs.target_site, alignment.pairs.target_sites)] = True
    if get_circular_flags(targets)[target]:
        sites, matched = np.add.outer([-length, 0, length], sites).ravel(), np.tile(matched, 3)
    else:
        left, right = max(left, 0), min(right, length)
    visible = slice(*np.searchsorted(sites, [left, right]))
    sites, matched = sites[visible], matched[visible]
    nearest = rungs[np.searchsorted((rungs[1:] + rungs[:-1]) / 2, sites)]
    is_unresolved = np.abs(sites - nearest) < noise.resolution_kb * 1000
    is_outside = _is_unaligned(sites, rungs, covered, alignment.pairs.outlier)
    states = np.select(
        [matched, is_outside, is_unresolved], [MATCHED, OUTSIDE, UNRESOLVED], UNMATCHED
    )
    return LadderRail(left, right, sites, states, rungs)
