"""One refinement step: fit interval sizes, drop and add sites, and patch indels."""

from typing import NamedTuple

import numpy as np

from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.core.arrays import compute_offsets, compute_prefix_sums
from workbench.methods.optical.aligner.anchors import AlignmentAnchors
from workbench.methods.optical.assembly.contigs import ConsensusContigs
from workbench.methods.optical.assembly.pileup import MIN_INFORMATIVE_SITES, Pileup, PileupChunks
from workbench.methods.optical.assembly.sizing import fit_interval_sizes
from workbench.methods.optical.noise.model import OpticalNoiseModel

CLUSTER_RADIUS_SDS = 1.6  # to each side; unmatched sites within it count as one
MIN_RELATIVE_DETECTION = 0.6  # of the typical rate, for a site that is half hidden or on one allele
ADD_SITE_LOG_RATIO, KEEP_SITE_LOG_RATIO = 4.5, 2.5  # natural; a real site against false sites
# Of the depth; two close sites that are seen together less often are one site.
MIN_CO_OCCURRENCE = 0.07
DUPLICATE_SITE_SDS = 3.0  # sizing SDs within which two sites are close
PATCH_MAJORITY = 0.65  # of the depth; well over half, so that two alleles do not alternate


class RefinedContigs(NamedTuple):
    contigs: ConsensusContigs
    old_axis: FloatArray
    new_axis: FloatArray
    old_bases: FloatArray

    def map_positions(self, contig: IntArray, bp: FloatArray) -> FloatArray:
        """Convert positions on the old contigs to positions on the refined ones."""
        if not len(contig):
            return bp
        position = np.interp(self.old_bases[contig] + bp, self.old_axis, self.new_axis)
        return position - self.old_bases[contig]

    def map_anchors(self, anchors: AlignmentAnchors) -> AlignmentAnchors:
        return anchors.replace(target_bp=self.map_positions(anchors.target, anchors.target_bp))


def compute_site_statistics(pileup: Pileup, noise: OpticalNoiseModel) -> ConsensusContigs:
    """Return the contigs with the spread, depth and support of `pileup`; sites are unchanged."""
    return pileup.contigs.replace(
        spread=fit_interval_sizes(pileup, noise).spread.astype(np.float32),
        coverage=pileup.depth.astype(np.float32),
        occurrence=pileup.support.astype(np.float32),
    )


def refine_consensus(
    pileup: Pileup, noise: OpticalNoiseModel, active: BoolArray, joins: FloatArray
) -> RefinedContigs:
    """Refine the `active` sites, all of whose molecules must be in `pileup`."""
    contigs = pileup.contigs
    sizes = (
        np.where(active, fit_interval_sizes(pileup, noise).bp, contigs.sizes) * ~contigs.is_open_end
    )
    kept = ~active | (
        _score_sites(pileup.support, pileup.depth, _compute_window_kb(noise), noise)
        > KEEP_SITE_LOG_RATIO
    )
    kept &= ~(active & _find_duplicate_sites(pileup, noise))

    patches, patched = _select_indel_patches(pileup, active), np.zeros(len(active), bool)
    for _, site, spanned, size, contig_size in zip(*patches, strict=True):
        run = contigs.advance_sites(np.full(spanned, site), np.arange(spanned))
        sizes[run], patched[run] = contigs.sizes[run] * size / contig_size, True
        kept[run] = run == site
    added, support = _find_new_sites(pileup, noise)
    interval = np.searchsorted(contigs.axis, added, "right") - 1
    accepted = active[interval] & ~patched[interval]
    copied = locate_unmatched_sites(pileup, patches)[0]

    columns = {
        "coverage": np.where(active, pileup.depth, contigs.coverage),
        "occurrence": np.where(active, pileup.support, contigs.occurrence),
        "joins": np.where(active, joins, contigs.joins),
        "passes": np.where(patched, 0, contigs.passes),
    }
    new_sites = (
        np.concatenate([added[accepted], copied]),
        np.append(support[accepted].astype(float), np.ones(len(copied))),
    )
    return _apply_refinement(contigs.replace(**columns), sizes, kept, *new_sites, noise)


def _compute_window_kb(noise: OpticalNoiseModel) -> float:
    return 2 * CLUSTER_RADIUS_SDS * float(np.sqrt(noise.compute_variance(noise.spacing_kb / 2)))


def _score_sites(
    observed: IntArray, depth: IntArray, window_kb: FloatArray | float, noise: OpticalNoiseModel
) -> FloatArray:
    true_rate = MIN_RELATIVE_DETECTION * noise.detected
    false_rate = np.clip(window_kb * noise.false_per_100kb / 100, 0.015, 0.06)
    return observed * np.log(true_rate / false_rate) + (depth - observed).clip(0) * np.log(
        (1 - true_rate) / (1 - false_rate)
    )


def _find_duplicate_sites(pileup: Pileup, noise: OpticalNoiseModel) -> BoolArray:
    """Return the mask of the weaker of two adjacent sites that split one site's observations."""
    contigs, chunks = pileup.contigs, pileup.chunks
    count, kb = len(contigs.positions), contigs.sizes / 1000
    co_occurrence = np.bincount(chunks.site[chunks.spanned == 1], minlength=count)
    close = kb < DUPLICATE_SITE_SDS * np.sqrt(noise.compute_variance(noise.spacing_kb))
    rare = (co_occurrence < MIN_CO_OCCURRENCE * pileup.interval_depth) & ~contigs.is_open_end
    first = np.flatnonzero(close & rare)
    second = contigs.advance_sites(first, 1)
    is_duplicate = np.zeros(count, bool)
    is_duplicate[np.where(pileup.support[first] < pileup.support[second], first, second)] = True
    return is_duplicate


def locate_unmatched_sites(
    pileup: Pileup, chunks: PileupChunks
) -> tuple[FloatArray, FloatArray, IntArray]:
    """Return each unmatched site's axis position, equivalent interval size and chunk.

    The equivalent size, in kb, is that of an interval which is measured with the same precision.
    """
    contigs = pileup.contigs
    chunk, fraction = pileup.find_unmatched_sites(chunks)
    site, contig_size = chunks.site[chunk], chunks.contig_size[chunk]
    owner, offset = contigs.map_indices[site], contigs.positions[site] + fraction * contig_size
    first = contigs.positions[contigs.offsets[owner]]
    positions = contigs.bases[owner] + first + contigs.wrap_positions(owner, offset - first)
    return positions, fraction * (1 - fraction) * contig_size / 1000, chunk


def _find_new_sites(pileup: Pileup, noise: OpticalNoiseModel) -> tuple[FloatArray, IntArray]:
    """Return the positions at which many molecules have an unmatched site, and their counts."""
    positions, kb, _ = locate_unmatched_sites(pileup, pileup.chunks)
    order = np.argsort(positions)
    positions = positions[order]
    radius = (
        1000
        * CLUSTER_RADIUS_SDS
        * np.sqrt(noise.compute_variance(kb[order].clip(noise.spacing_kb / 4)))
    )
    first = np.searchsorted(positions, positions - radius)
    last = np.searchsorted(positions, positions + radius)
    depth = pileup.interval_depth[np.searchsorted(pileup.contigs.axis, positions, "right") - 1]
    odds = _score_sites(last - first, depth, radius / 500, noise)

    # One site per cluster: an unresolved pair produces spurious observations on both sides.
    significant = np.flatnonzero(odds > ADD_SITE_LOG_RATIO)
    cluster = np.cumsum(np.diff(positions[significant], prepend=-np.inf) > 2 * radius[significant])
    best = significant[np.lexsort((-odds[significant], cluster))][np.diff(cluster, prepend=0) > 0]
    return positions[(first + last - 1)[best] // 2], (last - first)[best]


def _select_indel_patches(pileup: Pileup, active: BoolArray) -> PileupChunks:
    """Return one typical molecule's chunk for each indel that most molecules agree on."""
    contigs, outliers, (left, right) = pileup.contigs, pileup.outliers, pileup.end_pairs
    # A molecule that ends near an indel often aligns through it by chance, so it is not counted.
    left, right = (
        np.minimum(left + MIN_INFORMATIVE_SITES - 1, right),
        np.maximum(right - MIN_INFORMATIVE_SITES + 1, left),
    )
    first, last = pileup.site[left], pileup.site[right.clip(left)]
    depth = contigs.compute_coverage(first, contigs.count_steps(first, last))
    row = pileup.pair_alignment[outliers.pair]
    outliers = outliers.select_rows((outliers.pair >= left[row]) & (outliers.pair < right[row]))
    outlier_depth = contigs.compute_coverage(outliers.site, outliers.spanned)
    nearby = contigs.compute_coverage(
        contigs.advance_sites(outliers.site, -1), outliers.spanned + 2
    )
    needs_patch = active & (nearby > PATCH_MAJORITY * depth.clip(2))
    edges = np.flatnonzero(np.diff(needs_patch, prepend=False, append=False)).reshape(-1, 2)
    outliers = outliers.select_rows(np.argsort(outliers.site, kind="stable"))
    max_span, selected, free_from = outliers.spanned.max(initial=0), [], 0
    for first, last in edges:
        peak = first + np.argmax(outlier_depth[first:last])
        candidates = np.arange(
            *np.searchsorted(outliers.site, [max(peak - max_span, free_from), peak + 1])
        )
        candidates = candidates[outliers.site[candidates] + outliers.spanned[candidates] > peak]
        if len(candidates) > 1:
            by_change = candidates[np.argsort((outliers.size - outliers.contig_size)[candidates])]
            selected.append(by_change[len(candidates) // 2])
            free_from = outliers.site[selected[-1]] + outliers.spanned[selected[-1]]
    return outliers.select_rows(np.array(selected, np.int64))


def _apply_refinement(
    old: ConsensusContigs,
    sizes: FloatArray,
    kept: BoolArray,
    added: FloatArray,
    support: FloatArray,
    noise: OpticalNoiseModel,
) -> RefinedContigs:
    """Build the refined contigs. Each keeps at least one site, and its origin does not move."""
    starts, ends = old.offsets[:-1], old.offsets[1:]
    size_change = compute_prefix_sums(sizes - old.sizes)
    drift = size_change[:-1] - size_change[starts][old.map_indices]
    lengths = old.lengths + size_change[ends] - size_change[starts]
    contig_ends = old.axis[starts] + old.lengths
    old_axis = np.insert(old.axis, ends, contig_ends)
    new_axis = np.insert(old.axis + drift, ends, contig_ends + lengths - old.lengths)

    kept = kept.copy()
    kept[starts] |= np.bincount(old.map_indices, kept, len(old)) == 0
    axis_positions = np.concatenate([old.axis[kept], added])
    source = np.searchsorted(old.axis, axis_positions, "right") - 1
    owner = old.map_indices[source]
    positions = np.interp(axis_positions, old_axis, new_axis) - old.bases[owner]
    positions = np.where(old.circular[owner], positions % lengths[owner], positions)
    columns = {name: getattr(old, name)[source] for name in ConsensusContigs.site_columns}
    columns["positions"] = positions
    columns["occurrence"][kept.sum() :] = support
    # The merged interval takes the lower join score of a dropped site and its predecessor.
    predecessor = np.searchsorted(np.flatnonzero(kept), np.flatnonzero(~kept)) - 1
    same_contig = (predecessor >= 0) & (owner[predecessor] == old.map_indices[~kept])
    np.minimum.at(columns["joins"], predecessor[same_contig], old.joins[~kept][same_contig])

    order = np.lexsort((positions, owner))
    columns = {name: values[order] for name, values in columns.items()}
    counts = np.bincount(owner, minlength=len(old))
    contigs = old.replace(offsets=compute_offsets(counts), lengths=lengths, **columns)
    return RefinedContigs(merge_unresolved_sites(contigs, noise), old_axis, new_axis, old.bases)


def merge_unresolved_sites(contigs: ConsensusContigs, noise: OpticalNoiseModel) -> ConsensusContigs:
    """Merge sites that are nearly always seen as one, at their weighted mean position."""
    starts_cluster = np.diff(contigs.axis, prepend=-np.inf) > 1000 * noise.merge_distance_kb
    cluster = np.cumsum(starts_cluster) - 1
    weights = contigs.occurrence.clip(1)
    centres = np.bincount(cluster, contigs.positions * weights) / np.bincount(cluster, weights)
    joins = contigs.joins[np.roll(starts_cluster, -1)]
    return contigs.select_sites(starts_cluster).replace(positions=centres, joins=joins)
