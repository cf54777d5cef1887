"""The molecules that support and oppose a variant, stacked under the reference."""

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import FloatArray, IntArray
from workbench.methods.optical.aligner.aligner import Aligner
from workbench.methods.optical.datasets import SiteMaps
from workbench.methods.optical.review.stacks import (
    DISPLACED,
    MATCHED,
    UNMATCHED,
    MoleculeStack,
    MoleculeStrip,
    assign_lanes,
)
from workbench.methods.optical.variants.axis import ReferenceAxis
from workbench.methods.optical.variants.calling import select_confident
from workbench.methods.optical.variants.evidence import select_pieces
from workbench.methods.optical.variants.indels import OUTLIER_SDS
from workbench.methods.optical.variants.paths import build_path, compute_sizing_sd
from workbench.methods.optical.variants.records import Variant, VariantFlank

MAX_SHOWN_PER_SIDE = 24  # molecules
FLANK_INTERVALS = 7  # mean intervals
MAX_SHOWN_BP = 130e3  # of the variant itself


class VariantStackBuilder:
    """Aligns a sample of the variant's molecules to the reference again."""

    def __init__(self, molecules: SiteMaps, aligner: Aligner, variant: Variant, job: Job) -> None:
        self._variant = variant
        self._noise = aligner.noise
        self._axis = ReferenceAxis(aligner.targets)
        sides = [_sample_evenly(variant.supporting), _sample_evenly(variant.opposing)]
        self._indices = np.concatenate(sides)
        self._supporting_count = len(sides[0])
        self._molecules = molecules = molecules.strip_metadata().select_maps(self._indices)
        alignments = select_confident(aligner.align_queries(molecules, job), aligner)
        pieces = select_pieces(
            alignments.replace(uniqueness=np.ones(len(alignments))), molecules, aligner, job
        )
        self._path = build_path(pieces, molecules, self._axis)

    def build_stacks(self) -> list[tuple[VariantFlank, MoleculeStack]]:
        """Return one stack, or one for each breakpoint if they are too far apart for one."""
        first, second = self._variant.first, self._variant.second
        if first.reference == second.reference and abs(second.bp - first.bp) < MAX_SHOWN_BP:
            extent = min(second.bp - first.bp + max(self._variant.change, 0), MAX_SHOWN_BP)
            return [(first, self._build_stack(first, -1, second.bp, extent))]
        return [
            (flank, self._build_stack(flank, flank.arm or arm, flank.bp, 0))
            for flank, arm in ((first, -1), (second, 1))
        ]

    def _build_stack(
        self, flank: VariantFlank, arm: int, marked_end: float, extent: float
    ) -> MoleculeStack:
        """Register the molecules on the `arm` of `flank`, so the other side shows the change."""
        strips = [
            strip
            for molecule in range(len(self._indices))
            if (strip := self._build_strip(flank, arm, molecule))
        ]
        margin = FLANK_INTERVALS * self._noise.spacing_kb * 1000 * (1 if extent else 2)
        contig = self._axis.find_contig(self._axis.get_position(flank))
        sites = self._axis.reference.get_sites(contig)
        sites = sites[np.abs(sites - flank.bp) < 20 * MAX_SHOWN_BP]
        return MoleculeStack(
            (flank.bp - margin, flank.bp + margin + extent),
            (flank.bp, marked_end),
            sites,
            np.ones(len(sites)),
            (),
            assign_lanes(strips, MAX_SHOWN_PER_SIDE),
            True,
        )

    def _build_strip(self, flank: VariantFlank, arm: int, molecule: int) -> MoleculeStrip | None:
        variant, supports = self._variant, molecule < self._supporting_count
        path = self._path.select_rows(self._path.owner == molecule)
        positions = path.reference_bp - self._axis.get_position(flank) + flank.bp
        outward, length = (positions - flank.bp) * arm, self._molecules.lengths[molecule]
        candidates = np.flatnonzero((outward >= -1) & (outward < length / 2))
        if not len(candidates):
            return None
        anchor = candidates[np.argmin(outward[candidates])]

        def project_positions(bp: FloatArray) -> FloatArray:
            scale = path.direction[anchor] * path.scale[anchor]
            return positions[anchor] + scale * (bp - path.bp[anchor])

        projected = project_positions(path.bp)
        tolerance = OUTLIER_SDS * compute_sizing_sd(self._noise, np.abs(path.bp - path.bp[anchor]))
        is_shifted = (positions >= variant.second.bp - 1) & bool(supports and variant.change)
        is_displaced = (np.abs(projected - positions) > tolerance) | is_shifted
        is_displaced &= (projected - positions[anchor]) * arm < 0
        sites = self._molecules.get_sites(molecule)
        states = np.full(len(sites), UNMATCHED)
        matched = path.site - self._molecules.offsets[molecule]
        states[matched] = np.where(is_displaced, DISPLACED, MATCHED)
        start, end = np.sort(project_positions(np.array([0, length])))
        index = int(self._indices[molecule])
        return MoleculeStrip(index, start, end, project_positions(sites), states, supports)


def _sample_evenly(molecules: IntArray) -> IntArray:
    count = min(len(molecules), MAX_SHOWN_PER_SIDE)
    return molecules[np.linspace(0, len(molecules) - 1, count).astype(int)]
