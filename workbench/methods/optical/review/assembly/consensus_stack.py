"""The molecule stack at one position of a consensus map."""

import numpy as np

from workbench.core.arrays import concatenate_ranges
from workbench.core.formatting import format_percent
from workbench.methods.optical.assembly.contigs import ConsensusContigs
from workbench.methods.optical.assembly.join_support import compute_join_confidence
from workbench.methods.optical.assembly.pileup import Pileup
from workbench.methods.optical.noise.model import OpticalNoiseModel
from workbench.methods.optical.review.stacks import (
    DISPLACED,
    MATCHED,
    UNMATCHED,
    MoleculeStack,
    MoleculeStrip,
    assign_lanes,
)

WINDOW_INTERVALS = 22  # mean intervals to each side
MAX_SHOWN_MOLECULES = 60


def build_consensus_stack(
    pileup: Pileup, position: float, noise: OpticalNoiseModel
) -> MoleculeStack:
    """Stack the molecules of one contig, each registered at its matched site nearest `position`."""
    alignments = pileup.alignments
    contig = pileup.contigs
    radius = WINDOW_INTERVALS * noise.spacing_kb * 1000
    laps = np.array([-1, 0, 1] if contig.circular[0] else [0]) * contig.lengths[0]
    strips = [
        _build_strip(pileup, row, position, lap)
        for lap in laps.tolist()
        for row in np.flatnonzero(
            (alignments.target_start + lap < position + radius / 5)
            & (alignments.target_end + lap > position - radius / 5)
        ).tolist()
    ]
    positions = np.add.outer(laps, contig.positions).ravel()
    shown = np.flatnonzero(np.abs(positions - position) < 6 * radius)
    sites = shown % len(contig.positions)
    tooltips = [_describe_site(contig, site) for site in sites.tolist()]
    heights = contig.occurrence[sites] / contig.coverage[sites].clip(1)
    window = position - radius, position + radius
    return MoleculeStack(
        window,
        (position, position),
        positions[shown],
        heights,
        tooltips,
        assign_lanes(strips, MAX_SHOWN_MOLECULES),
    )


def _describe_site(contig: ConsensusContigs, site: int) -> str:
    support_text = f"{contig.occurrence[site]:.0f} of {contig.coverage[site]:.0f} molecules"
    site_text = f"Site at {contig.positions[site] / 1000:,.1f} kb, shown by {support_text}."
    if contig.is_open_end[site]:
        return site_text
    size = f"{contig.sizes[site] / 1000:.1f} ± {contig.spread[site] / 1000:.1f} kb"
    confidence = format_percent(float(compute_join_confidence(contig.joins[site])))
    return f"{site_text} The next lies {size} on, and the join is {confidence} likely to be right."


def _build_strip(pileup: Pileup, row: int, position: float, lap: float) -> MoleculeStrip:
    alignments, molecules = pileup.alignments, pileup.molecules
    pairs, molecule = np.arange(*alignments.offsets[row : row + 2]), int(alignments.query[row])
    anchor_pair = pairs[np.argmin(np.abs(pileup.contig_bp[pairs] + lap - position))]
    molecule_bp = np.append(molecules.get_sites(molecule), [0, molecules.lengths[molecule]])
    contig_bp = (
        pileup.contig_bp[anchor_pair]
        + lap
        + pileup.measure_distance(np.full(len(molecule_bp), anchor_pair), molecule_bp)
    )
    aligned = (molecule_bp >= alignments.query_start[row]) & (
        molecule_bp <= alignments.query_end[row]
    )
    states = np.where(aligned, UNMATCHED, DISPLACED)[:-2]
    states[
        concatenate_ranges(alignments.pairs.query_site[pairs], alignments.pairs.query_sites[pairs])
    ] = MATCHED
    return MoleculeStrip(
        molecule, contig_bp[-2:].min(), contig_bp[-2:].max(), contig_bp[:-2], states
    )
