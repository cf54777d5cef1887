"""The restriction fragments of a sequence that a gel would show."""

from typing import NamedTuple

import numpy as np

from workbench.core.array_types import (
    IntArray,
)
from workbench.core.errors import WorkbenchError
from workbench.sequences.enzymes import parse_enzymes
from workbench.sequences.sites import find_cut_positions, find_gaps


class DigestProtocol(NamedTuple):
    """The enzymes of a digest; each of `cutters` has its own channel.

    With `trimmers`, all enzymes cut together and each of `cutters` labels the ends that it makes
    with a dye. Without them, each of `cutters` is a separate digest.
    """

    cutters: str
    trimmers: str
    min_size: int  # bp
    max_size: int


AGAROSE = DigestProtocol("HindIII", "", 600, 40_000)
CAPILLARY = DigestProtocol("BamHI,EcoRI,XbaI,XhoI", "HaeIII", 50, 500)


class RestrictionFragments(NamedTuple):
    """Fragments sorted by start."""

    start: IntArray
    end: IntArray
    channel: IntArray

    @property
    def size(self) -> IntArray:
        return self.end - self.start


def digest_sequence(bases: IntArray, protocol: DigestProtocol) -> RestrictionFragments:
    """Return the visible fragments, omitting those of unknown size: at an end or across a gap."""
    cuts = [find_cut_positions(bases, entry) for entry in parse_enzymes(protocol.cutters)]
    trims = [find_cut_positions(bases, entry) for entry in parse_enzymes(protocol.trimmers)]
    if not cuts:
        raise WorkbenchError("The option 'enzyme' names no enzyme.")
    all_cuts, first = np.unique(np.concatenate(cuts + trims), return_index=True)
    overhangs = [
        enzyme.opposite_cut - enzyme.cut
        for enzyme in parse_enzymes(f"{protocol.cutters},{protocol.trimmers}")
    ]
    overhang = np.repeat(overhangs, [len(entry) for entry in cuts + trims])[first]
    pieces = []
    for channel, channel_cuts in enumerate(cuts):
        edges = all_cuts if trims else channel_cuts
        labeled = np.isin(edges, channel_cuts)
        visible = np.flatnonzero(labeled[:-1] | labeled[1:])
        ends = np.stack([edges[visible], edges[visible + 1]])
        if trims:  # the dye is on a 3' end, so at a fragment's left it is the lower strand's
            ends += overhang[np.stack([visible, visible + 1])] * ~labeled[visible + 1]
        pieces.append(np.vstack([ends, np.full(len(visible), channel)]))
    start, end, channels = np.concatenate(pieces, axis=1)
    gaps = find_gaps(bases)
    gap_free = np.searchsorted(gaps[:, 1], start, "right") == np.searchsorted(gaps[:, 0], end)
    in_range = (end - start >= protocol.min_size) & (end - start <= protocol.max_size)
    kept = np.flatnonzero(gap_free & in_range)
    kept = kept[np.argsort(start[kept], kind="stable")]
    return RestrictionFragments(start[kept], end[kept], channels[kept])
