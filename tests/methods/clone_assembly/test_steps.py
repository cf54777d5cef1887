"""The steps of the assembler on layouts that are known exactly."""

import itertools

import numpy as np
import pytest
from scipy.sparse import csgraph, csr_array

from workbench.methods.clone_assembly.assembler import seed_contigs
from workbench.methods.clone_assembly.assembler.placement import NeighbourIndex
from workbench.methods.clone_assembly.joining import bridging_clones
from workbench.methods.clone_assembly.joining.chaining import join_contigs
from workbench.methods.clone_assembly.joining.ends import EndOverlaps
from workbench.methods.clone_assembly.model.contig import Contig
from workbench.methods.clone_assembly.model.fingerprint_model import CloneOverlaps

SEEDS = pytest.mark.parametrize("seed", range(5))


def generate_graph(seed, count=40):
    upper = np.triu(np.random.default_rng(seed).random((count, count)) < 0.15, 1)
    return upper | upper.T


@SEEDS
def test_bridging_items(seed):
    strong = generate_graph(seed)
    weak = strong | generate_graph(seed + 9) | generate_graph(seed + 99)
    expected = [csgraph.connected_components(weak[np.ix_(row, row)])[0] > 1 for row in strong]
    strong, weak = csr_array(strong), csr_array(weak)
    actual = seed_contigs._find_bridging_items(
        strong.indptr, strong.indices, weak.indptr, weak.indices
    )
    assert actual.tolist() == expected and 0 < sum(expected) < len(expected)


@SEEDS
def test_supported_pairs(seed):
    weak = generate_graph(seed)
    pairs = np.array(np.nonzero(weak), np.int32)
    expected = [
        (weak[a] & weak[b]).sum() + 1
        >= seed_contigs.MIN_COMMON_NEIGHBOUR_FRACTION * weak[[a, b]].sum(axis=1).min()
        for a, b in pairs.T
    ]
    sparse = csr_array(weak)
    assert (
        seed_contigs._find_supported_pairs(pairs, sparse.indptr, sparse.indices).tolist()
        == expected
    )


def create_exact_overlaps(start, extra=()):
    pairs = [
        (a, b, 1 - abs(start[a] - start[b]))
        for a, b in itertools.combinations(range(len(start)), 2)
    ]
    first, second, fraction = np.array([*(pair for pair in pairs if pair[2] > 0), *extra]).T
    return CloneOverlaps(first.astype(int), second.astype(int), 100 * fraction, fraction)


@SEEDS
def test_seed_contigs_recover_spacing_despite_a_false_overlap(seed):
    start = np.random.default_rng(seed).permutation(np.linspace(0, 20, 200))
    order = np.argsort(start)
    overlaps = create_exact_overlaps(start, [(order[30], order[150], 0.9)])
    (contig,) = seed_contigs.build_seed_contigs(overlaps, np.ones(200), np.ones(200, bool))
    assert len(contig) >= 196
    np.testing.assert_allclose(np.diff(contig.middle), abs(np.diff(start[contig.items])), atol=0.02)


@SEEDS
def test_thin_cuts(seed):
    rng = np.random.default_rng(seed)
    contig = Contig.from_midpoints(np.arange(30), rng.uniform(0, 8, 30), rng.uniform(0.5, 2, 30))
    overlaps = {}
    for cut in range(1, 30):
        ends, starts = np.sort(contig.end[:cut]), np.sort(contig.start[cut:])
        if cut > 1:
            overlaps[contig.end[:cut].argmax(), cut] = ends[-2] - starts[0]
        if cut < 29:
            overlaps[cut + contig.start[cut:].argmin(), cut] = ends[-1] - starts[1]
    thin = {key: overlap for key, overlap in overlaps.items() if overlap < 0.9}
    actual = bridging_clones._find_thin_cuts(contig, 0.9)
    assert actual and set(actual) == {row for row, _ in thin}
    assert all(thin[row, actual[row]] <= overlap for (row, _), overlap in thin.items())


def create_contig(first):
    return Contig.from_bounds(
        np.arange(first, first + 10), np.arange(10) / 2, np.arange(10) / 2 + 1
    )


def create_end_overlaps(*rows):
    first, second, score = np.array(rows).T
    return EndOverlaps(first, second, score.astype(float), np.full(len(rows), 0.5))


def test_joins_orient_contigs_and_close_no_cycle():
    contigs = [create_contig(first) for first in (0, 10, 20)]
    unchanged, (chain,) = join_contigs(
        contigs, create_end_overlaps((1, 3, 50), (2, 4, 40), (5, 0, 30)), 1.0
    )
    assert not unchanged
    assert chain.items.tolist() == [*range(10), *range(19, 9, -1), *range(20, 30)]
    np.testing.assert_allclose(np.diff(chain.start), 0.5)


def test_ambiguous_end_is_not_joined():
    contigs = [create_contig(first) for first in (0, 10, 20)]
    assert not join_contigs(contigs, create_end_overlaps((1, 2, 50), (1, 4, 48)), 1.0)[1]
    assert join_contigs(contigs, create_end_overlaps((1, 2, 50), (1, 4, 20)), 1.0)[0] == contigs[2:]


@SEEDS
def test_neighbours_are_sorted_best_first(seed):
    first, second = np.nonzero(np.triu(strong := generate_graph(seed)))
    scores = np.zeros(strong.shape)
    scores[first, second] = np.random.default_rng(seed).random(len(first))
    neighbours = NeighbourIndex(
        CloneOverlaps(first, second, *[scores[first, second]] * 2), len(strong)
    )
    for item, row in enumerate(scores + scores.T):
        assert (
            neighbours.get_neighbours(item).tolist()
            == np.argsort(-row)[: strong[item].sum()].tolist()
        )
