"""Molecules laid out under a map for drawing. All positions are in bp along that map."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from workbench.core.array_types import FloatArray, IntArray

UNMATCHED, MATCHED, DISPLACED = range(3)


class MoleculeStrip(NamedTuple):
    molecule: int
    start: float
    end: float
    sites: FloatArray
    states: IntArray
    supports: bool = True
    lane: int = 0


class MoleculeStack(NamedTuple):
    window: tuple[float, float]
    marked: tuple[float, float]  # the highlighted range
    sites: FloatArray  # of the map
    heights: FloatArray  # from 0 to 1
    tooltips: Sequence[str]  # one for each site, or empty
    strips: list[MoleculeStrip]
    has_sides: bool = False  # whether the strips are divided into supporting and opposing


def assign_lanes(strips: Sequence[MoleculeStrip], max_per_side: int) -> list[MoleculeStrip]:
    """Give each strip a lane: supporting ones first, each side sorted by start and subsampled."""
    selected: list[MoleculeStrip] = []
    for supports in (True, False):
        side = sorted(
            (strip for strip in strips if strip.supports == supports), key=lambda strip: strip.start
        )
        selected += [
            side[index]
            for index in np.linspace(0, len(side) - 1, min(max_per_side, len(side))).astype(int)
        ]
    return [strip._replace(lane=lane) for lane, strip in enumerate(selected)]
