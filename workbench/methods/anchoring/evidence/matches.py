"""One match of a contig to a physical map, as used while links are built."""

from typing import NamedTuple

import numpy as np

from workbench.core.array_types import AnyArray, FloatArray, IntArray
from workbench.methods.anchoring.model.links import (
    AnchorPoints,
    ContigMatches,
    EvidenceLinks,
    SourceGroups,
    SourceMap,
)

NO_DIVERGENCE = -9.0  # log odds of divergence where the contig or the map ends


class ContigMatch(NamedTuple):
    item: int
    group: int
    strand: int
    strand_log_odds: float
    log_odds: float
    bp: FloatArray  # of its anchor points, ascending
    map_position: FloatArray
    left_divergence: float = NO_DIVERGENCE
    right_divergence: float = NO_DIVERGENCE

    def clip_to_range(self, low: float, high: float) -> "ContigMatch":
        kept = (self.bp > low) & (self.bp < high)
        return self._replace(bp=self.bp[kept], map_position=self.map_position[kept])

    def extrapolate_position(self, bp: float) -> float:
        """Return the map position of `bp`, which lies outside the anchor points."""
        end = 0 if bp <= self.bp[0] else -1
        return float(self.map_position[end] + self.strand * (bp - self.bp[end]))


def build_match_links(
    lengths: IntArray, source: SourceMap, groups: SourceGroups, match_list: list[ContigMatch]
) -> EvidenceLinks:
    def collect_column(name: str, dtype: type = float) -> AnyArray:
        return np.array([getattr(match, name) for match in match_list], dtype)

    matches = ContigMatches(
        collect_column("item", np.int64),
        collect_column("group", np.int64),
        collect_column("strand", np.int64),
        collect_column("strand_log_odds"),
        collect_column("log_odds"),
        np.array([len(match.bp) for match in match_list], np.int64),
        collect_column("left_divergence"),
        collect_column("right_divergence"),
    )
    anchors = AnchorPoints(
        *(
            np.concatenate([[], *(getattr(match, name) for match in match_list)])
            for name in ("bp", "map_position")
        )
    )
    return EvidenceLinks(lengths).merge_links(
        EvidenceLinks(lengths, (source,), groups, matches=matches, anchors=anchors)
    )
