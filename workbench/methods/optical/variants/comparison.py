"""Compare consensus maps with a reference, and locate variants in them."""

from dataclasses import replace

import numpy as np

from workbench.methods.optical.aligner.results import Alignments
from workbench.methods.optical.datasets import SiteMaps
from workbench.methods.optical.variants.axis import ReferenceAxis
from workbench.methods.optical.variants.paths import build_path
from workbench.methods.optical.variants.records import Variant, VariantFlank


class ReferenceComparison:
    """`alignments` are the pieces of `contigs` on `reference`."""

    def __init__(self, alignments: Alignments, contigs: SiteMaps, reference: SiteMaps) -> None:
        self.alignments = alignments
        self.contigs = contigs
        self.reference = reference
        self.axis = ReferenceAxis(reference)
        self.path = build_path(alignments, contigs, self.axis)
        self._order = np.argsort(self.path.reference_bp, kind="stable")
        self._positions = self.path.reference_bp[self._order]

    def locate_variant(self, variant: Variant, contig: int | None = None) -> Variant:
        """Return `variant` with the nearest matched sites of `contig`, by default the nearest."""
        if not len(self._order):
            return variant
        if contig is None:
            position = self.axis.get_position(variant.first)
            rank = min(int(np.searchsorted(self._positions, position - 1)), len(self._order) - 1)
            neighbours = self._order[[max(rank - 1, 0), rank]]
            distances = np.abs(self.path.reference_bp[neighbours] - position)
            contig = int(self.path.owner[neighbours[distances.argmin()]])
        return replace(
            variant,
            first=self._locate_flank(variant.first, contig),
            second=self._locate_flank(variant.second, contig),
            contig=str(self.contigs.names[contig]),
        )

    def _locate_flank(self, flank: VariantFlank, contig: int) -> VariantFlank:
        path, (start, stop) = self.path, np.searchsorted(self.path.owner, [contig, contig + 1])
        distances = np.abs(path.reference_bp[start:stop] - self.axis.get_position(flank))
        point = start + distances.argmin()
        return replace(
            flank,
            contig_bp=float(self.contigs.positions[path.site[point]]),
            contig_site=int(path.site[point] - self.contigs.offsets[contig]) + 1,
            entry=int(path.alignment[point]) + 1,
        )
