"""Compare each kernel with a slow reference implementation."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.methods.markers.factories import simulate_cross
from workbench.compute.jobs import Job
from workbench.methods.markers.datasets import A, B, H
from workbench.methods.markers.genetics.crosses import Cross
from workbench.methods.markers.genetics.linkage import compute_linkage_matrix
from workbench.methods.markers.genetics.population import Population
from workbench.methods.markers.grouping import bubbles
from workbench.methods.markers.io.call_codes import INVALID_CALL, LETTER_CODES, build_call_automaton
from workbench.methods.markers.io.call_scanner import parse_call_lines
from workbench.methods.markers.ordering import hmm, tsp
from workbench.methods.markers.ordering.gap_support import compute_gap_support
from workbench.methods.markers.ordering.locus_scores import find_weighted_quantiles
from workbench.methods.markers.ordering.marker_fits import sum_locus_scores

CROSSES = [Cross("dh"), Cross("f2", 0.5), Cross("ril", 0.06)]


def create_population(truth, cross):
    return Population(truth.data, cross, np.ones(len(truth.data.individuals), bool))


def count_shared_and_unequal(first, second):
    shared = [(x, y) for x, y in zip(first, second, strict=True) if x and y]
    return len(shared), sum(x != y for x, y in shared)


def test_two_point_lod_is_the_published_formula():
    truth = simulate_cross(swapped=0.5)
    calls = truth.data.unpack_calls()[:12]
    alleles = create_population(truth, Cross("dh")).alleles[:12]
    result = compute_linkage_matrix(alleles, alleles)
    for first, second in itertools.combinations(range(12), 2):
        count, unequal = count_shared_and_unequal(calls[first], calls[second])
        recombinants = min(unequal, count - unequal)
        lod = sum(n * math.log10(2 * n / count) for n in (recombinants, count - recombinants) if n)
        assert result.lod[first, second] == pytest.approx(lod, abs=1e-6)
        assert result.fraction[first, second] == pytest.approx(recombinants / count)
        assert result.phase_flipped[first, second] == (recombinants != unequal)


def test_f2_lod_with_dominant_calls_matches_a_sum_over_gametes():
    truth = simulate_cross(cross="f2", dominant=0.5, chromosomes=1)
    calls, alleles = truth.data.unpack_calls()[:6], create_population(truth, CROSSES[1]).alleles[:6]

    def compute_likelihood(first, second, r):
        probabilities = np.zeros((8, 8))
        for a, b, c, d in itertools.product((0, 1), repeat=4):
            left, right = (A, H, B)[a + c], (A, H, B)[b + d]
            probability = (r if a != b else 1 - r) * (r if c != d else 1 - r) / 4
            probabilities += probability * np.outer(
                np.arange(8) & left > 0, np.arange(8) & right > 0
            )
        both = (first > 0) & (second > 0)
        return np.log10(probabilities[first[both], second[both]]).sum()

    result = compute_linkage_matrix(alleles, alleles)
    for first, second in itertools.combinations(range(6), 2):
        lods = [
            compute_likelihood(calls[first], calls[second], r)
            for r in np.linspace(0.005, 0.995, 199)
        ]
        assert result.lod[first, second] == pytest.approx(max(lods) - lods[99], abs=0.1)


def test_nearest_point_has_the_greatest_chi_square():
    truth = simulate_cross(swapped=0.5)
    calls, alleles = truth.data.unpack_calls(), create_population(truth, Cross("dh")).alleles
    result = bubbles.find_nearest_points(alleles[20:60], alleles[:20], np.arange(20), Job(1))
    for marker, point in enumerate(result.point, 20):
        counts = [count_shared_and_unequal(calls[marker], calls[index]) for index in range(20)]
        scores = [(count - 2 * unequal) ** 2 / count for count, unequal in counts]
        assert scores[point] > max(scores) - 0.3


def test_seeds_match_a_greedy_cover():
    truth = simulate_cross(swapped=0.5)
    calls, seeds = truth.data.unpack_calls(), []
    for marker in range(100):
        counts = [count_shared_and_unequal(calls[marker], calls[seed]) for seed in seeds]
        if not any(min(unequal, count - unequal) <= 0.101 * count for count, unequal in counts):
            seeds.append(marker)
    alleles = create_population(truth, Cross("dh")).alleles[:100]
    assert bubbles._select_seeds(alleles, 0.101).tolist() == seeds


def enumerate_paths(totals, gaps, model):
    """Yield each genotype sequence with its joint probability with each individual's calls."""
    transitions = model.cross.compute_transitions(gaps)
    emissions = model.compute_emissions(totals.shape[1])
    for path in itertools.product(range(model.cross.state_count), repeat=len(totals)):
        probability = model.cross.genotype_frequencies[path[0]]
        probability *= math.prod(
            transitions[n][pair] for n, pair in enumerate(itertools.pairwise(path))
        )
        yield path, probability * (emissions[:, path].T[:, :, None] ** totals).prod((0, 1))


@pytest.mark.parametrize("cross", CROSSES)
def test_smoothing_matches_a_sum_over_all_paths(cross):
    rng, model = np.random.default_rng(0), hmm.GenotypeModel(cross, 0.03)
    totals = rng.poisson(0.4, (4, cross.state_count, 7)).astype(np.float32)
    gaps = np.array([0.02, 0.3, 0.1])
    genotypes = np.zeros((4, cross.state_count, 7))
    pairs = np.zeros((3, cross.state_count, cross.state_count, 7))
    for path, probability in enumerate_paths(totals, gaps, model):
        genotypes[range(4), path] += probability
        pairs[range(3), path[:-1], path[1:]] += probability
    likelihood, posterior = genotypes[0].sum(0), hmm.compute_posterior(totals, gaps, model)
    np.testing.assert_allclose(posterior.genotypes, genotypes / likelihood, atol=1e-5)
    np.testing.assert_allclose(posterior.pair_counts, (pairs / likelihood).sum(3), atol=1e-4)
    assert hmm.compute_log_likelihood(totals, gaps, model) == pytest.approx(
        np.log(likelihood).sum(), abs=1e-3
    )
    sides = [(totals[:2], gaps[:1]), (totals[2:], gaps[2:])]
    unlinked = sum(hmm.compute_log_likelihood(*side, model) for side in sides)
    lod = compute_gap_support(totals, gaps, model, posterior.genotypes).lod[1]
    assert lod == pytest.approx((np.log(likelihood).sum() - unlinked) / math.log(10), abs=1e-3)


def test_sums_and_quantiles():
    rng = np.random.default_rng(0)
    calls, loci = rng.integers(2, size=(30, 2, 9), dtype=np.uint8), rng.integers(5, size=30)
    expected = [calls[loci == locus].sum(0) for locus in range(5)]
    np.testing.assert_array_equal(hmm.sum_calls_by_locus(calls, loci, 5), expected)
    flat, table = calls.reshape(30, -1), rng.random((5, 18), np.float32)
    np.testing.assert_allclose(
        sum_locus_scores(flat, loci, table), (flat * table[loci]).sum(1), rtol=1e-5
    )
    fractions = rng.random(5)
    indices = [
        np.searchsorted(row.cumsum(), s * row.sum())
        for row, s in zip(table, fractions, strict=True)
    ]
    assert find_weighted_quantiles(table, fractions).tolist() == indices


@pytest.mark.parametrize("seed", range(5))
def test_shortest_path_matches_brute_force(seed):
    points = np.random.default_rng(seed).random((7, 2)) * [4, 1]
    distances = np.linalg.norm(points[:, None] - points, axis=2)

    def measure_path(path):
        return sum(distances[pair] for pair in itertools.pairwise(path))

    best = min(map(measure_path, itertools.permutations(range(7))))
    assert measure_path(tsp.find_shortest_path(distances)) == pytest.approx(best)


def test_phases_are_corrected_along_an_order():
    truth = simulate_cross(chromosomes=1, markers=120)
    order, wrong = np.argsort(truth.cm), np.random.default_rng(0).random(120) < 0.5
    corrected = create_population(truth, Cross("dh")).correct_phases(order, wrong)
    assert corrected.all() or not corrected.any()


CELLS = st.sampled_from(["A", "b", "H", "-", "NA", "aa", "A/B", '"B"', "q", "AAA"])


@given(st.lists(st.lists(CELLS, min_size=4, max_size=4), min_size=1), st.sampled_from(",\t; "))
def test_call_scanner_matches_string_split(rows, delimiter):
    text = "".join(delimiter.join([f"m{n}", *row]) + "\r\n" for n, row in enumerate(rows))
    calls = np.zeros((len(rows), 4), np.uint8)
    source = np.frombuffer(text.encode(), np.uint8)
    labels, counts = parse_call_lines(
        source, 1, ord(delimiter), build_call_automaton(LETTER_CODES), calls
    )
    expected = [
        [LETTER_CODES.get(cell.strip('"').lower(), INVALID_CALL) for cell in row] for row in rows
    ]
    assert calls.tolist() == expected
    assert labels.tobytes().decode().split() == [f"m{n}" for n in range(len(rows))]
    assert (counts == 4).all()
