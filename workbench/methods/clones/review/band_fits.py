"""The fit of each clone's bands to its contig's consensus: matched, missing or extra."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from workbench.core.array_types import IntArray
from workbench.core.charts import Columns
from workbench.maps.model import Map

if TYPE_CHECKING:
    from workbench.methods.clones.review.consensus_map import ConsensusMap


class BandFit(NamedTuple):
    matched: IntArray  # consensus bands
    missing: IntArray  # consensus bands between the clone's ends that it lacks
    bands: IntArray  # the library's band for each of `matched`
    extra: IntArray  # the library's bands that match no consensus band


def compute_band_fit(map: Map, group: int, consensus: "ConsensusMap", member: int) -> BandFit:
    """Return the fit of the clone at index `member` of the group's rows."""
    entries, row = slice(*consensus.offsets[member : member + 2]), map.rows(group)[member]
    bands, columns = consensus.band[entries], consensus.column[entries]
    ends = map.placements.start[row], map.placements.end[row]
    covered = np.arange(*np.searchsorted(consensus.position, ends))
    matched = columns >= 0
    return BandFit(
        columns[matched], np.setdiff1d(covered, columns), bands[matched], bands[~matched]
    )


def create_fit_table(map: Map, group: int, consensus: "ConsensusMap") -> Columns:
    """Return the counts of `compute_band_fit` for all clones of `group`."""
    placements, rows = map.placements, map.rows(group)
    owner = np.arange(len(rows)).repeat(np.diff(consensus.offsets))
    first, last = np.searchsorted(
        consensus.position, [placements.start[rows], placements.end[rows]]
    )
    column = consensus.column  # no two bands of a clone share one
    within = (column >= first[owner]) & (column < last[owner])
    return {
        "name": map.items[placements.item[rows]],
        "matched": np.bincount(owner[column >= 0], minlength=len(rows)),
        "missing": last - first - np.bincount(owner[within], minlength=len(rows)),
        "extra": np.bincount(owner[column < 0], minlength=len(rows)),
    }
