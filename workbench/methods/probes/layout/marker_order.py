"""Seed contigs for single-copy probes: order the markers, then place each clone at its markers."""

import numpy as np
from scipy.sparse import csr_array, diags_array, triu
from scipy.sparse.linalg import splu
from scipy.special import pdtrc

from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.methods.clone_assembly.assembler.seed_contigs import (
    build_contigs_along_paths,
    relax_positions,
)
from workbench.methods.clone_assembly.model.contig import Contig
from workbench.methods.clone_assembly.model.fingerprint_model import CloneOverlaps
from workbench.methods.probes.datasets import HIT, SparseCalls

MAX_FALSE_LINKS = 0.5  # expected among all pairs of markers
# Hits, and fraction of the median hit count. A weaker marker would seem far from all others.
MIN_MARKER_HITS, MIN_MARKER_HIT_FRACTION = 3, 0.3
MAX_LOCUS_SPAN = 1.5  # clone lengths; markers further apart cannot be in one clone
INVERSE_ITERATIONS = 12  # for the Fiedler vector, starting from the path's order
CONTIG_SPACING = 10.0  # clone lengths between contigs while they share one axis


def build_marker_contigs(
    calls: SparseCalls, single_copy: BoolArray, false_positive: FloatArray
) -> list[Contig]:
    """Return the seed contigs from the probes in the mask `single_copy`."""
    cells = calls.select_cells((calls.call == HIT) & single_copy[calls.probe])
    hits = cells.count_by_probe(HIT, len(single_copy))
    if not hits.any():
        return []
    strong = hits >= max(MIN_MARKER_HITS, MIN_MARKER_HIT_FRACTION * np.median(hits[cells.probe]))
    cells, hits = cells.select_cells(strong[cells.probe]), hits * strong
    position, weights = np.full(len(single_copy), np.nan), np.minimum(hits, 5.0)
    right = 0.0
    for markers in _order_markers(cells, hits, false_positive):
        position[markers.items] = markers.middle - markers.left + right + CONTIG_SPACING
        right = position[markers.items[-1]]
    isolated = np.isnan(position) & strong
    position[isolated] = right + CONTIG_SPACING * np.arange(1, np.count_nonzero(isolated) + 1)
    weights[isolated] *= 0.1
    cells = cells.select_cells(~np.isnan(position)[cells.probe])
    clones, middle = _assign_clone_loci(cells.clone, position[cells.probe], weights[cells.probe])
    combined = Contig.from_midpoints(clones, middle, np.ones(len(clones)))
    pieces = combined.split_before(np.flatnonzero(np.diff(combined.middle) > MAX_LOCUS_SPAN) + 1)
    return [piece.shift_by(-piece.left) for piece in pieces if len(piece) > 1]


def link_markers(
    cells: SparseCalls, hits: IntArray, false_positive: FloatArray
) -> tuple[CloneOverlaps, csr_array]:
    """Link markers that share at least two clones, since one could be a chimera or a false hit."""
    shape = cells.clone_count, len(hits)
    table = csr_array((np.ones(len(cells.probe)), cells.probe, cells.offsets), shape)
    co_occurrence = triu(table.T @ table, 1, format="coo")
    (first, second), shared = co_occurrence.coords, co_occurrence.data
    p_value = pdtrc(
        shared - 1, hits[first] * false_positive[second] + hits[second] * false_positive[first]
    )
    pair_count = np.count_nonzero(hits) ** 2 / 2
    similarity = shared / np.sqrt(hits[first] * hits[second])
    links = CloneOverlaps(first, second, shared, similarity).select_rows(
        (shared > 1) & (p_value * pair_count < MAX_FALSE_LINKS)
    )
    graph = csr_array((links.fraction, links.item_pairs), shape=(len(hits),) * 2)
    return links, graph + graph.T


def _order_markers(cells: SparseCalls, hits: IntArray, false_positive: FloatArray) -> list[Contig]:
    links, graph = link_markers(cells, hits, false_positive)
    paths = build_contigs_along_paths(
        links, _compute_distance(links.fraction), np.zeros(len(hits)), 1.0
    )
    return [_order_spectrally(graph, path) for path in paths if len(path) > 1]


def _compute_distance(similarity: FloatArray) -> FloatArray:
    return np.maximum(1 - similarity / 0.9, 0.01)


def _order_spectrally(graph: csr_array, path: Contig) -> Contig:
    """Reorder `path`, which may end at any noisy marker, by the Fiedler vector of all links."""
    subgraph = graph[path.items][:, path.items]
    degree, fiedler = subgraph.sum(axis=1), np.arange(len(path), dtype=float)
    solve = splu((diags_array(degree * (1 + 1e-9) + 1e-12) - subgraph).tocsc()).solve
    for _ in range(INVERSE_ITERATIONS):
        fiedler = solve(degree * (fiedler - np.average(fiedler, weights=degree + 1e-12)))
        fiedler /= np.abs(fiedler).max() + 1e-300
    order = np.argsort(fiedler, kind="stable")
    subgraph = subgraph[order][:, order]
    middle = relax_positions(
        subgraph.indptr.astype(np.int32),
        subgraph.indices.astype(np.int32),
        _compute_distance(subgraph.data),
    )
    return Contig.from_bounds(path.items[order], middle, middle)


def _assign_clone_loci(
    clone: IntArray, position: FloatArray, weights: FloatArray
) -> tuple[IntArray, FloatArray]:
    """Return the clones whose markers lie mostly at one locus, and the position of that locus."""
    if not len(clone):
        return clone, position
    order = np.lexsort((position, clone))
    clone, position, weights = clone[order], position[order], weights[order]
    starts_locus = (np.diff(clone, prepend=-1) != 0) | (
        np.diff(position, prepend=0) > MAX_LOCUS_SPAN
    )
    starts = np.flatnonzero(starts_locus)
    weight = np.add.reduceat(weights, starts)
    is_majority = weight > 0.55 * np.bincount(clone, weights)[clone[starts]]
    locus = np.add.reduceat(weights * position, starts) / weight
    return clone[starts][is_majority], locus[is_majority]
