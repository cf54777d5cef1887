"""Grow the assembly with single molecules, as seeds and as templates on the ends of contigs.

A template is a draft: it is kept only as far as other molecules then agree with it.
"""

from dataclasses import replace

import numpy as np

from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.core.arrays import split_at_gaps
from workbench.methods.optical.aligner.anchors import AlignmentAnchors
from workbench.methods.optical.aligner.results import LEFT, RIGHT
from workbench.methods.optical.assembly.consensus import merge_unresolved_sites
from workbench.methods.optical.assembly.contigs import (
    ConsensusContigs,
    ContigLayout,
    ContigSegment,
    concatenate_contigs,
    get_identity_layout,
    rearrange_contigs,
)
from workbench.methods.optical.assembly.molecule_mapper import MoleculeMapper
from workbench.methods.optical.assembly.pileup import MIN_INFORMATIVE_SITES, Pileup
from workbench.methods.optical.datasets import SiteMaps

MIN_SEEDS = 6  # per round, however few the unplaced molecules are
MIN_SEED_SITES = 3 * MIN_INFORMATIVE_SITES  # enough for two flanks and a middle
# Above the chance score; low, since false matches drop out once there is a consensus.
SEED_MARGIN = 2.0
# Times the typical site density; denser maps may be two molecules in one channel.
MAX_DENSITY_FACTOR = 1.5
MAX_LENGTH_FACTOR = 30  # times the median length


def has_plausible_length(molecules: SiteMaps) -> BoolArray:
    """Return the mask of molecules that may seed contigs and set the scale; all may be placed."""
    return molecules.lengths <= MAX_LENGTH_FACTOR * np.median(
        molecules.lengths[molecules.site_counts > 1]
    )


def _build_drafts(
    molecules: SiteMaps, selected: IntArray, stretch: FloatArray | float
) -> ConsensusContigs:
    maps = molecules.select_maps(selected)
    stretch = np.broadcast_to(stretch, len(maps))
    unstretched = maps.replace(
        positions=maps.positions / stretch[maps.map_indices], lengths=maps.lengths / stretch
    )
    return ConsensusContigs.from_draft(unstretched)


def extend_contigs(
    pileup: Pileup, anchors: AlignmentAnchors, use_counts: IntArray, min_depth: int
) -> tuple[ConsensusContigs, AlignmentAnchors, IntArray]:
    """Add a template to each end that `min_depth` molecules overhang.

    Return the contigs, the updated anchors, and the molecules used as templates.
    """
    contigs, alignments = pileup.contigs, pileup.alignments
    rows = [_select_templates(pileup, side, use_counts, min_depth) for side in (LEFT, RIGHT)]
    used = np.concatenate(rows)
    drafts = _build_drafts(pileup.molecules, alignments.query[used], alignments.stretch[used])
    layouts = [get_identity_layout(contigs, contig) for contig in range(len(contigs))]
    bodies = [layout.segments[0] for layout in layouts]
    extensions: list[list[list[ContigSegment]]] = [[[], []] for _ in layouts]
    for draft, row in enumerate(used.tolist()):
        side, contig = int(draft >= len(rows[LEFT])), int(alignments.target[row])
        pair, flip = pileup.end_pairs[side][row], bool(alignments.strand[row] < 0)
        query_site = int(alignments.pairs.query_site[pair])
        site = int(alignments.pairs.target_site[pair])
        site_range = (
            (query_site, int(drafts.site_counts[draft]) - 1)
            if (side == RIGHT) != flip
            else (0, query_site)
        )
        extensions[contig][side] = [ContigSegment(len(contigs) + draft, *site_range, flip)]
        body = bodies[contig]
        bodies[contig] = body._replace(last=site) if side == RIGHT else body._replace(first=site)
    layouts = [
        ContigLayout([*left, body, *right], layout.circular)
        for layout, body, (left, right) in zip(layouts, bodies, extensions, strict=True)
    ]
    contigs, anchors = rearrange_contigs(concatenate_contigs(contigs, drafts), layouts, anchors)
    return contigs, anchors, alignments.query[used]


def _select_templates(pileup: Pileup, side: int, use_counts: IntArray, min_depth: int) -> IntArray:
    """Return for each end the longest least-used overhang among its better anchored molecules.

    A short match may lie entirely in a repeat, and so lead into the other copy's flank.
    """
    alignments, contig_overhang = pileup.alignments, pileup.count_contig_overhang(side)
    gain = pileup.count_molecule_overhang(side) - contig_overhang
    rows = np.flatnonzero((contig_overhang < MIN_INFORMATIVE_SITES) & (gain > 0))
    rows = rows[np.lexsort((-alignments.matched[rows], alignments.target[rows]))]
    selected = []
    for end_rows in (rows[cluster] for cluster in split_at_gaps(alignments.target[rows])):
        anchored = end_rows[: max(len(end_rows) // 2, min_depth)]
        if len(end_rows) >= min_depth:
            selected.append(
                anchored[np.lexsort((-gain[anchored], use_counts[alignments.query[anchored]]))[0]]
            )
    return np.array(selected, np.int64)


def seed_contigs(
    mapper: MoleculeMapper,
    unplaced: IntArray,
    use_counts: IntArray,
    fraction: float,
    max_sites: float,
) -> tuple[ConsensusContigs, AlignmentAnchors, IntArray]:
    """Return seeds from the longest disjoint `unplaced` molecules, their anchors and molecules."""
    molecules, noise, draft_mapper = mapper.molecules, mapper.noise, mapper.with_draft_noise()
    sites, kb = molecules.site_counts, molecules.lengths / 1000 / noise.scale
    usable = (
        (sites >= MIN_SEED_SITES)
        & (sites < MAX_DENSITY_FACTOR * kb / noise.spacing_kb)
        & (use_counts == 0)
    )
    plausible = unplaced[has_plausible_length(molecules)[unplaced]]
    candidates = plausible[usable[plausible]]
    priority = np.minimum(sites, kb / noise.spacing_kb)
    candidates = candidates[np.argsort(-priority[candidates], kind="stable")]
    seed_count = np.searchsorted(np.cumsum(kb[candidates]), fraction * kb[plausible].sum())
    seed_count = min(seed_count, np.searchsorted(np.cumsum(sites[candidates]), max_sites))
    candidates = candidates[: max(seed_count, MIN_SEEDS)]
    drafts = merge_unresolved_sites(_build_drafts(molecules, candidates, noise.scale), noise)
    selected = _select_disjoint_seeds(draft_mapper, drafts, candidates)
    seeds = drafts.select_maps(selected)
    alignments = replace(
        draft_mapper, margins=np.full(len(molecules), SEED_MARGIN)
    ).search_molecules(seeds, unplaced)
    return seeds, draft_mapper.build_pileup(seeds, alignments).anchors, candidates[selected]


def _select_disjoint_seeds(
    draft_mapper: MoleculeMapper, drafts: ConsensusContigs, candidates: IntArray
) -> IntArray:
    aligner = draft_mapper.choose_aligner(drafts, candidates).with_options(weak_anchor_ratio=0)
    alignments = aligner.align_queries(
        draft_mapper.molecules.select_maps(candidates), draft_mapper.job
    )
    overlapping = (alignments.score > aligner.null_score + SEED_MARGIN) & (
        alignments.query != alignments.target
    )
    earlier, later = np.sort(
        [alignments.query[overlapping], alignments.target[overlapping]], axis=0
    )
    kept = np.ones(len(candidates), bool)
    for index in np.argsort(later, kind="stable"):
        kept[later[index]] &= not kept[earlier[index]]
    return np.flatnonzero(kept)
