"""Cut contigs at their weak joins, and trim their shallow ends."""

import numpy as np

from workbench.methods.optical.assembly.contigs import (
    ConsensusContigs,
    ContigLayout,
    ContigSegment,
    get_identity_layout,
)
from workbench.methods.optical.assembly.pileup import MIN_INFORMATIVE_SITES


def cut_at_weak_joins(
    contigs: ConsensusContigs, min_score: float, min_depth: int
) -> list[ContigLayout]:
    """Return the stretches between weak joins, each trimmed at both ends to `min_depth`."""
    layouts = []
    for contig in range(len(contigs)):
        sites = slice(*contigs.offsets[contig : contig + 2])
        weak = np.flatnonzero((contigs.joins[sites] < min_score) | contigs.is_open_end[sites])
        count = sites.stop - sites.start
        if not len(weak):
            layouts.append(get_identity_layout(contigs, contig))
            continue
        deep = np.flatnonzero(contigs.coverage[sites] >= min_depth)
        deep = np.concatenate([deep - count, deep])
        starts = np.searchsorted(deep, np.append(weak[-1] - count, weak[:-1]), "right")
        stops = np.searchsorted(deep, weak, "right")
        for start, stop in zip(starts, stops, strict=True):
            if stop - start >= 2 * MIN_INFORMATIVE_SITES:
                layouts.append(
                    _build_range_layout(contigs, contig, int(deep[start]), int(deep[stop - 1]))
                )
    return layouts


def _build_range_layout(
    contigs: ConsensusContigs, contig: int, first: int, last: int
) -> ContigLayout:
    """Return the layout of sites `first` to `last`; negative ones precede a circle's origin."""
    count = int(contigs.site_counts[contig])
    if first >= 0 or last < 0:
        return ContigLayout([ContigSegment(contig, first % count, last % count)])
    closing = get_identity_layout(contigs, contig).segments[0]._replace(first=first + count)
    return ContigLayout([closing, ContigSegment(contig, 0, last)])
