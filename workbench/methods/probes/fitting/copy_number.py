"""Classify probes as single-copy or repetitive before there is a map.

The clones that a probe hits form connected components, linked by the other probes that they share.
One site gives one component; or two, if no other marker spans it, and then both lie at ends of
contigs.
"""

import numpy as np
from scipy.sparse import csr_array

from workbench.compute.jit import kernel
from workbench.core.array_types import FloatArray, IntArray
from workbench.methods.clone_assembly.model.contig import ClonePositionIndex
from workbench.methods.probes.datasets import HIT, SparseCalls
from workbench.methods.probes.layout.marker_order import build_marker_contigs, link_markers

# hits, and fraction of the clones; a probe above either has several sites
MAX_SINGLE_COPY_HITS, MAX_SINGLE_COPY_FRACTION = 200, 0.25
MIN_COMPONENT_SIZE = 3  # clones; smaller components may be false hits
MIN_RECURRENCE = 0.02  # keeps a second site possible for every probe
MAX_HITS_FACTOR = 2.5  # times the median hit count, above which a probe is repetitive
MIN_DEGREE = 4  # links; with fewer, a probe's clustering coefficient is too noisy
MAX_SAMPLED_PROBES = 500  # bounds the time to count triangles
MIN_CLUSTERING = 0.6  # above chance; single sites on a line give about 0.75
CONTIG_END_MARGIN = 1.5  # clone lengths from a contig's end
INITIAL_FALSE_HIT_FRACTION = 0.02  # of the hits, until the rate is estimated


def estimate_recurrence(
    calls: SparseCalls, probe_count: int, single_copy: bool | None
) -> FloatArray:
    """Return each probe's `ProbeNoiseModel.recurrence`."""
    hits = calls.count_by_probe(HIT, probe_count)
    hit_clone_count = np.count_nonzero(calls.count_by_clone(HIT))
    rare = (hits <= min(MAX_SINGLE_COPY_HITS, MAX_SINGLE_COPY_FRACTION * hit_clone_count)) | bool(
        single_copy
    )
    if (
        single_copy is False
        or not hit_clone_count
        or np.count_nonzero(rare & (hits > 0)) < np.count_nonzero(hits) / 2
    ):
        return np.ones(probe_count)
    cells = calls.select_cells((calls.call == HIT) & rare[calls.probe])
    false_positive = np.full(
        probe_count, INITIAL_FALSE_HIT_FRACTION * np.median(hits[hits > 0]) / hit_clone_count
    )
    if single_copy is None and not _is_interval_graph_like(
        link_markers(cells, hits * rare, false_positive)[1]
    ):
        return np.ones(probe_count)
    component_counts = _count_components(cells, cells.to_transposed(probe_count))
    tested_count, repeated = max(int(np.count_nonzero(component_counts)), 1), component_counts > 1
    positions = ClonePositionIndex(
        build_marker_contigs(cells, ~repeated, false_positive), calls.clone_count
    )
    interior_hits = np.bincount(
        cells.probe, (positions.inset > CONTIG_END_MARGIN)[cells.clone], probe_count
    )
    repeated &= (component_counts > 2) | (interior_hits >= MIN_COMPONENT_SIZE)
    repeated |= rare & (hits > MAX_HITS_FACTOR * np.median(hits[cells.probe]))
    typical = max(np.count_nonzero(repeated) / tested_count, MIN_RECURRENCE)
    typical = min(typical, 0.1) if single_copy else typical
    return np.where(repeated | ~rare, 1, typical)


def _is_interval_graph_like(graph: csr_array) -> bool:
    """Return whether the clustering coefficient is that of single sites on a line, about 3/4.

    Probes with several sites have a lower one, and link each other's components by chance.
    """
    degree = np.diff(graph.indptr)
    sampled = np.flatnonzero(degree >= MIN_DEGREE)
    if len(sampled) <= 0.25 * np.count_nonzero(degree):
        return True
    graph = (graph > 0).astype(np.int32)
    sampled = sampled[:: len(sampled) // MAX_SAMPLED_PROBES + 1]
    triangles = ((graph[sampled] @ graph) * graph[sampled]).sum(axis=1)
    clustering = np.median(triangles / (degree[sampled] * (degree[sampled] - 1.0)))
    null_clustering = np.median(degree[sampled]) / np.count_nonzero(degree)
    return bool(clustering - null_clustering > MIN_CLUSTERING * (1 - null_clustering))


@kernel
def _count_components(cells: SparseCalls, by_probe: SparseCalls) -> IntArray:
    probe_count = len(by_probe.offsets) - 1
    component_counts = np.zeros(probe_count, np.int64)
    last_probe = np.full(probe_count, -1)
    last_member = np.full(probe_count, -1)
    for probe in range(probe_count):
        clones = by_probe.probe[by_probe.offsets[probe] : by_probe.offsets[probe + 1]]
        parent, sizes = np.arange(len(clones)), np.zeros(len(clones), np.int64)
        for member, clone in enumerate(clones):
            for other_probe in cells.probe[cells.offsets[clone] : cells.offsets[clone + 1]]:
                if other_probe != probe and last_probe[other_probe] == probe:
                    parent[_find_root(parent, last_member[other_probe])] = member
                last_probe[other_probe], last_member[other_probe] = probe, member
        for member in range(len(clones)):
            sizes[_find_root(parent, member)] += 1
        for size in sizes:
            component_counts[probe] += size >= MIN_COMPONENT_SIZE
    return component_counts


@kernel
def _find_root(parent: IntArray, member: int) -> int:
    while parent[member] != member:
        parent[member] = parent[parent[member]]
        member = parent[member]
    return member
