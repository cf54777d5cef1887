"""Seed contigs, built from highly significant overlaps that agree with their neighbours."""

import numpy as np
from scipy.sparse import csgraph, csr_array

from workbench.compute.jit import kernel
from workbench.compute.jobs import raise_if_cancelled
from workbench.core.array_types import (
    BoolArray,
    FloatArray,
    IntArray,
)
from workbench.methods.clone_assembly.model.contig import Contig
from workbench.methods.clone_assembly.model.fingerprint_model import (
    CloneOverlaps,
    estimate_typical_length,
)

MIN_OVERLAP_FRACTION = 0.4  # repeats can mimic shorter overlaps; the consensus decides those
STEP_COST = 0.1  # clone lengths per edge, so that paths avoid chains of underestimated distances
MAX_CLONE_LENGTH = 1.45  # typical clone lengths; a longer clone may be chimeric
MIN_COMMON_NEIGHBOUR_FRACTION = 0.3  # of the clone that has fewer neighbours
RELAXATION_SWEEPS = 12  # passes that average each position over its neighbours
MAX_END_OVERHANG = 0.25  # clone lengths; an end clone that protrudes more may be chimeric
BATCH_NODES = 20_000  # scipy holds the GIL for a whole search, so components go in batches


def compute_pair_threshold(item_count: int) -> float:
    """Return the natural log ratio that no unrelated pair is expected to reach."""
    return float(np.log(max(item_count, 100) ** 2 / 2))


def select_strong_overlaps(overlaps: CloneOverlaps, item_count: int) -> CloneOverlaps:
    significant = overlaps.log_ratio > compute_pair_threshold(item_count)
    return overlaps.select_rows(significant & (overlaps.fraction > MIN_OVERLAP_FRACTION))


def build_seed_contigs(
    overlaps: CloneOverlaps, lengths: FloatArray, usable: BoolArray
) -> list[Contig]:
    item_count, threshold = len(lengths), compute_pair_threshold(len(lengths))
    typical_length = estimate_typical_length(lengths[usable])
    usable = usable & (lengths < MAX_CLONE_LENGTH * typical_length)
    overlaps = overlaps.select_rows(usable[overlaps.first] & usable[overlaps.second])
    strong = select_strong_overlaps(overlaps, item_count)
    weak = overlaps.select_rows(overlaps.log_ratio > threshold / 2)
    raise_if_cancelled()
    strong_graph, weak_graph = (
        _build_graph(part, part.fraction, item_count) for part in (strong, weak)
    )
    weak_csr = weak_graph.indptr, weak_graph.indices
    raise_if_cancelled()
    bridging = _find_bridging_items(strong_graph.indptr, strong_graph.indices, *weak_csr)
    raise_if_cancelled()
    supported = _find_supported_pairs(np.stack(strong.item_pairs).astype(np.int32), *weak_csr)
    strong = strong.select_rows(supported & ~bridging[strong.first] & ~bridging[strong.second])
    raise_if_cancelled()
    pair_lengths = lengths[strong.first], lengths[strong.second]
    distance = np.add(*pair_lengths) / 2 - strong.fraction * np.minimum(*pair_lengths)
    contigs = build_contigs_along_paths(strong, distance, lengths, typical_length)
    return [part for contig in contigs if len(part := _trim_overhangs(contig, typical_length)) > 1]


def build_contigs_along_paths(
    pairs: CloneOverlaps, distance: FloatArray, lengths: FloatArray, typical_length: float
) -> list[Contig]:
    """Return contigs in which the midpoints of each pair are about `distance` apart."""
    graph = _build_graph(pairs, np.maximum(distance, 0) + STEP_COST * typical_length, len(lengths))
    contigs, nodes = [], np.arange(len(lengths))
    while graph.nnz:
        raise_if_cancelled()
        component, coordinate, on_path = _find_main_paths(graph)
        members = np.flatnonzero(on_path)
        members = members[np.lexsort((coordinate[members], component[members]))]
        subgraph = graph[members][:, members]
        raise_if_cancelled()
        middle = relax_positions(
            subgraph.indptr, subgraph.indices, subgraph.data - STEP_COST * typical_length
        )
        layout = Contig(nodes[members], middle, middle)
        for piece in layout.split_before(np.flatnonzero(np.diff(component[members])) + 1):
            contigs.append(Contig.from_midpoints(piece.items, piece.start, lengths[piece.items]))
        raise_if_cancelled()
        graph, nodes = graph[~on_path][:, ~on_path], nodes[~on_path]
    return contigs


def _build_graph(overlaps: CloneOverlaps, weights: FloatArray, item_count: int) -> csr_array:
    ends = np.stack([overlaps.first, overlaps.second]).astype(np.int32)
    graph = csr_array((weights.astype(np.float64), tuple(ends)), shape=(item_count, item_count))
    return graph + graph.T


@kernel
def _find_bridging_items(
    offsets: IntArray, neighbours: IntArray, weak_offsets: IntArray, weak_neighbours: IntArray
) -> BoolArray:
    """Return a mask of the clones whose neighbours are disconnected in the weak-overlap graph."""
    item_count = len(offsets) - 1
    bridging, pending_for = np.zeros(item_count, np.bool_), np.full(item_count, -1)
    stack = np.empty(item_count, np.int64)
    for item in range(item_count):
        unreached = offsets[item + 1] - offsets[item] - 1
        if unreached < 1:
            continue
        for edge in range(offsets[item] + 1, offsets[item + 1]):
            pending_for[neighbours[edge]] = item
        stack[0], stack_size = neighbours[offsets[item]], 1
        while stack_size and unreached:
            stack_size -= 1
            for neighbour in weak_neighbours[
                weak_offsets[stack[stack_size]] : weak_offsets[stack[stack_size] + 1]
            ]:
                if pending_for[neighbour] == item:
                    pending_for[neighbour], stack[stack_size] = -1, neighbour
                    stack_size, unreached = stack_size + 1, unreached - 1
        bridging[item] = unreached > 0
    return bridging


@kernel
def _find_supported_pairs(
    pairs: IntArray, offsets: IntArray, weak_neighbours: IntArray
) -> BoolArray:
    """Return a mask of the pairs that have enough neighbours in common.

    In a deep library a random match recurs between near copies of the two clones.
    """
    supported, marked_by = np.zeros(pairs.shape[1], np.bool_), np.full(len(offsets) - 1, -1)
    for pair in range(len(supported)):
        first, second = pairs[0, pair], pairs[1, pair]
        first_neighbours = weak_neighbours[offsets[first] : offsets[first + 1]]
        second_neighbours = weak_neighbours[offsets[second] : offsets[second + 1]]
        for item in first_neighbours:
            marked_by[item] = pair
        common = 1
        for item in second_neighbours:
            common += marked_by[item] == pair
        supported[pair] = common >= MIN_COMMON_NEIGHBOUR_FRACTION * min(
            len(first_neighbours), len(second_neighbours)
        )
    return supported


def _find_main_paths(graph: csr_array) -> tuple[IntArray, FloatArray, BoolArray]:
    """Return each node's component, its coordinate, and whether it adjoins the longest path.

    Side branches and the second half of a ring do not.
    """
    component = _label_components(graph.indptr, graph.indices)
    batches = (np.cumsum(np.bincount(component)) // BATCH_NODES)[component]
    coordinate, on_path = np.empty(len(component)), np.empty(len(component), bool)
    for batch in np.unique(batches):
        raise_if_cancelled()
        nodes = np.flatnonzero(batches == batch)
        coordinate[nodes], on_path[nodes] = _find_longest_paths(
            graph[nodes][:, nodes], component[nodes]
        )
    return component, coordinate, on_path


@kernel
def _label_components(offsets: IntArray, neighbours: IntArray) -> IntArray:
    """Label connected components in the order of their first nodes; scipy would hold the GIL."""
    component, stack = np.full(len(offsets) - 1, -1), np.empty(len(offsets), np.int64)
    count = 0
    for root in range(len(component)):
        if component[root] >= 0:
            continue
        component[root], stack[0], stack_size = count, root, 1
        while stack_size:
            stack_size -= 1
            for neighbour in neighbours[
                offsets[stack[stack_size]] : offsets[stack[stack_size] + 1]
            ]:
                if component[neighbour] < 0:
                    component[neighbour], stack[stack_size] = count, neighbour
                    stack_size += 1
        count += 1
    return component


def _find_longest_paths(graph: csr_array, component: IntArray) -> tuple[FloatArray, BoolArray]:
    def find_furthest(distance: FloatArray) -> IntArray:
        order = np.lexsort((distance, component))
        return order[np.diff(component[order], append=-1) != 0]

    def compute_distances(sources: IntArray) -> tuple[FloatArray, IntArray]:
        return csgraph.dijkstra(graph, indices=sources, min_only=True, return_predecessors=True)[:2]

    left = find_furthest(compute_distances(find_furthest(np.zeros(len(component))))[0])
    from_left, predecessors = compute_distances(left)
    right = find_furthest(from_left)
    path, reached = np.zeros(len(component), bool), right
    while len(reached):
        path[reached] = True
        reached = predecessors[reached][predecessors[reached] >= 0]
    return from_left - compute_distances(right)[0], path | (graph @ path > 0)


@kernel
def relax_positions(offsets: IntArray, neighbours: IntArray, distance: FloatArray) -> FloatArray:
    """Return midpoints for roughly ordered nodes: from earlier neighbours first, then from all."""
    middle = np.zeros(len(offsets) - 1)
    for sweep in range(RELAXATION_SWEEPS):
        for node in range(len(middle)):
            total, count = 0.0, 0
            for edge in range(offsets[node], offsets[node + 1]):
                neighbour = neighbours[edge]
                if sweep or neighbour < node:
                    ahead = not sweep or middle[node] > middle[neighbour]
                    total += middle[neighbour] + (distance[edge] if ahead else -distance[edge])
                    count += 1
            middle[node] = total / count if count else middle[max(node - 1, 0)]
    return middle


def _trim_overhangs(contig: Contig, typical_length: float) -> Contig:
    for _ in range(2):
        if len(contig) > 1:
            second, last = np.argsort(contig.end)[-2:]
            if contig.end[last] - contig.end[second] > MAX_END_OVERHANG * typical_length:
                contig = contig[np.arange(len(contig)) != last]
        contig = contig.flip_orientation()
    return contig
