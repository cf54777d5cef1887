"""One coordinate axis for all contigs of a reference."""

from functools import cached_property

import numpy as np

from workbench.core.array_types import FloatArray, IntArray
from workbench.methods.optical.datasets import SiteMaps, get_numeric_ids
from workbench.methods.optical.regions.tandem_arrays import find_tandem_arrays
from workbench.methods.optical.variants.records import VariantFlank

CONTIG_SPACING_BP = 1e9  # between contigs, so that no local event spans two


class ReferenceAxis:
    def __init__(self, reference: SiteMaps) -> None:
        self.reference = reference
        self.bases = np.cumsum(reference.lengths + CONTIG_SPACING_BP) - reference.lengths
        self.ids = get_numeric_ids(reference)
        self.sites = reference.positions + self.bases[reference.map_indices]
        self._contig_by_id = {name: index for index, name in enumerate(self.ids.tolist())}

    @cached_property
    def tandem_arrays(self) -> tuple[FloatArray, FloatArray]:
        """The starts and ends of the reference's tandem arrays."""
        contig, start, end = find_tandem_arrays(self.reference)
        return self.bases[contig] + start, self.bases[contig] + end

    def find_contigs(self, positions: FloatArray) -> IntArray:
        return np.searchsorted(self.bases, positions + CONTIG_SPACING_BP / 2) - 1

    def find_contig(self, position: float) -> int:
        return int(self.find_contigs(np.array([position]))[0])

    def get_contig_bounds(self, position: float) -> tuple[float, float]:
        contig = self.find_contig(position)
        return self.bases[contig], self.bases[contig] + self.reference.lengths[contig]

    def get_sites_between(self, low: float, high: float) -> FloatArray:
        return self.sites[slice(*np.searchsorted(self.sites, [low, high]))]

    def get_position(self, flank: VariantFlank) -> float:
        return float(self.bases[self._contig_by_id[flank.reference]] + flank.bp)

    def build_flank(self, position: float, side: int, arm: int = 0) -> VariantFlank:
        """Return the nearest site at or left of `position` if `side` is -1, else at or right."""
        contig = self.find_contig(position)
        sites, bp = self.reference.get_sites(contig), position - self.bases[contig]
        index = int(np.clip(np.searchsorted(sites, bp - side) - (side < 0), 0, len(sites) - 1))
        return VariantFlank(str(self.ids[contig]), float(sites[index]), index + 1, arm=arm)
