"""The sites at which a partial digest cuts a chromosome, some far more often than others.

Real libraries therefore cover a genome unevenly, and many of their clones share an end.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from workbench.core.array_types import FloatArray, IntArray
from workbench.core.arrays import compute_prefix_sums

SITES_PER_INSERT = 30  # of a six-cutter in a BAC
SIZE_TOLERANCE = 0.1  # fraction of an insert's drawn size within which its second site is chosen


class CloningSites(NamedTuple):
    position: IntArray  # ascending, from 0 to the chromosome's length
    cumulative_weight: FloatArray  # from 0, so one longer
    junction_band: FloatArray  # the band that a clone ending here shows, or NaN

    def draw_insert(self, rng: Generator, size: int) -> tuple[int, int, FloatArray]:
        """Return the start, end and junction bands of an insert of about `size` bp."""
        first = self._draw_site(rng, 0, self.position[-1] - size)
        start = int(self.position[first])
        bounds = start + size * (1 - SIZE_TOLERANCE), start + size * (1 + SIZE_TOLERANCE)
        last = max(self._draw_site(rng, *bounds), first + 1)
        bands = self.junction_band[[first, last]]
        return start, int(self.position[last]), bands[~np.isnan(bands)]

    def _draw_site(self, rng: Generator, low: float, high: float) -> int:
        """Return a site between `low` and `high` by weight, or the next one if there is none."""
        start, stop = np.searchsorted(self.position, [low, high])
        weight = rng.uniform(self.cumulative_weight[start], self.cumulative_weight[stop])
        site = int(np.searchsorted(self.cumulative_weight, weight, "right")) - 1
        return min(site, len(self.position) - 1)


def draw_cloning_sites(rng: Generator, length: int, insert_bp: float, bias: float) -> CloningSites:
    """Return sites whose log weight has SD `bias` among sites, and again among regions."""
    count = int(SITES_PER_INSERT * length / insert_bp)
    position = np.unique(np.append(rng.integers(length, size=count), [0, length]))
    region = (position // insert_bp).astype(np.int64)
    log_weight = rng.normal(0, bias, len(position)) + rng.normal(0, bias, region[-1] + 1)[region]
    return CloningSites(
        position, compute_prefix_sums(np.exp(log_weight)), np.full(len(position), np.nan)
    )
