"""Compare each kernel with a slow reference implementation."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest
from scipy.stats import expon, norm

from tests.methods.optical.factories import LABEL_NOISE, create_spaced_reference
from workbench.methods.optical.aligner import scan, seeds
from workbench.methods.optical.aligner.aligner import Aligner, AlignerOptions
from workbench.methods.optical.aligner.banded import (
    AlignmentBand,
    QueryStrand,
    find_best_path,
    score_end,
)
from workbench.methods.optical.aligner.extension import _fit_stretch
from workbench.methods.optical.aligner.hits import COLUMN, SCORE, insert_hit
from workbench.methods.optical.aligner.results import LEFT, RIGHT
from workbench.methods.optical.aligner.scores import score_chunk
from workbench.methods.optical.copy_number.coverage import compute_depth_steps
from workbench.methods.optical.copy_number.hmm import find_viterbi_path
from workbench.methods.optical.datasets import SiteMaps


def score_target_chunk(aligner, kb, intervals, first, last):
    return score_chunk(
        aligner.scoring, kb, intervals, *aligner.target.fitted_chunks[last, last - first - 1]
    )


def test_the_likelihood_score_is_the_ratio_of_two_densities():
    noise, sites = LABEL_NOISE, np.array([10.0, 18.0, 23.0, 31.0])
    aligner = Aligner(SiteMaps.from_sites([sites * 1000], [40_000]), noise)
    false_rate, dead_zone = noise.false_per_100kb / 100, noise.dead_zone_kb
    null_density = expon(dead_zone, noise.spacing_kb - dead_zone).logpdf([6.0, 7.2]).sum()
    sizing = norm(13, math.sqrt(noise.compute_variance(13.0))).logpdf(13.2)
    one_missed_and_one_false = math.log(noise.detected * (1 - noise.detected) * false_rate)
    expected = sizing + one_missed_and_one_false - false_rate * 13.2 - null_density
    assert score_target_chunk(aligner, 13.2, 2, 0, 2) == pytest.approx(expected, abs=1e-4)


def test_the_soma_like_score_follows_its_formula():
    sites = np.array([10.0, 18.0, 23.0, 31.0])
    aligner = Aligner(
        SiteMaps.from_sites([sites * 1000], [40_000]),
        LABEL_NOISE,
        AlignerOptions(score="soma-like"),
    )
    cutoff = 4 * (0.306 * 13 + 0.0016 * 13**2 + 0.1)
    expected = math.log(1 + (14 + 13) / (2 * 7)) * (1 - 1 / cutoff - 1 - 2)
    assert score_target_chunk(aligner, 14.0, 2, 0, 2) == pytest.approx(expected, abs=1e-4)


def compute_reference_score(query, aligner):
    target, scoring = aligner.target, aligner.scoring

    def score_clipped_end(row, column, side):
        return max(scoring.clip, score_end(query, row, column, side, target, scoring))

    rows, columns = range(len(query.kb)), range(len(target.kb))
    scores, best = {}, -np.inf
    for row, column in itertools.product(rows, columns):
        continued = -np.inf
        for previous_row, previous_column in itertools.product(range(row), range(column)):
            step = scoring.outlier + scoring.outlier_site * (
                row - previous_row + column - previous_column - 2
            )
            query_span, target_span = row - previous_row, column - previous_column
            if (
                query_span <= scoring.max_query_intervals
                and target_span <= scoring.max_target_intervals
            ):
                size = query.kb[row] - query.kb[previous_row]
                step = max(
                    step, score_target_chunk(aligner, size, query_span, previous_column, column)
                )
            continued = max(continued, scores[previous_row, previous_column] + step)
        scores[row, column] = max(continued, score_clipped_end(row, column, LEFT))
        if continued == scores[row, column]:
            best = max(best, continued + score_clipped_end(row, column, RIGHT))
    return best


@pytest.mark.parametrize("ends", ["partial", "overhang", "whole"])
@pytest.mark.parametrize("score", ["likelihood", "soma-like"])
def test_a_full_band_finds_the_best_of_all_paths(score, ends):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        reference = create_spaced_reference(rng, 18)
        aligner = Aligner(reference, LABEL_NOISE, AlignerOptions(score, ends))
        sites = np.delete(reference.positions[2:16], 3) / 1000
        sites[7:] += 12 * seed
        kb = sites - sites[0] + 2 + rng.normal(0, 0.1, len(sites))
        query, rows = QueryStrand(kb, kb[-1] + 1, 1.0), len(kb)
        band = AlignmentBand(0, np.zeros(rows, np.int64), np.full(rows, 18))
        target, scoring = aligner.target, aligner.scoring
        actual, _ = find_best_path(query, band, target, target.fitted_chunks, scoring, scoring.clip)
        assert actual == pytest.approx(compute_reference_score(query, aligner), abs=1e-3)


@pytest.mark.parametrize("width", [100, scan.TILE_COLUMNS])
def test_int8_sweep_matches_integer_reference(width):
    rng, shapes = np.random.default_rng(width), np.array([[1, 1], [1, 2], [2, 1], [3, 4]])
    profile = scan.allocate_scores((len(shapes), 5, scan.TILE_COLUMNS))
    profile[:] = rng.integers(-128, 40, profile.shape)
    size_bins = rng.integers(5, size=(30, 3)).astype(np.int16)
    table = np.zeros((len(size_bins), scan.ROW_PADDING + width), int)
    for row, (shape, (query_span, target_span)) in itertools.product(
        range(1, 30), enumerate(shapes)
    ):
        if query_span <= row:
            gains = profile[shape, size_bins[row, query_span - 1], :width]
            total = (
                table[row - query_span, scan.ROW_PADDING - target_span : -target_span] + gains
            ).clip(0, 255)
            table[row, scan.ROW_PADDING :] = np.maximum(table[row, scan.ROW_PADDING :], total)
    rows = scan.allocate_scores((scan.PEAK_ROWS + 1, scan.ROW_BYTES))
    best = scan.sweep_tile(profile, shapes, size_bins, width, rows)
    peaks, peak_rows = rows[scan.PEAKS :, scan.ROW_PADDING : scan.ROW_PADDING + width].astype(int)
    table = table[:, scan.ROW_PADDING :]
    assert table.max() == 255 == best - scan.ZERO_SCORE
    np.testing.assert_array_equal(peaks - scan.ZERO_SCORE, table.max(axis=0))
    np.testing.assert_array_equal(peak_rows[table.any(axis=0)], table.argmax(0)[table.any(axis=0)])


def test_a_list_of_hits_keeps_the_best_of_each_diagonal():
    rng, hits = np.random.default_rng(0), np.zeros((4, 5))
    scores, diagonals = rng.permutation(60) + 1.0, rng.integers(9, size=60)
    for score, diagonal in zip(scores.tolist(), diagonals.tolist(), strict=True):
        insert_hit(hits, score, 0, 0, diagonal, diagonal * 100.0)
    best = sorted(
        (
            (scores[diagonals == diagonal_index].max(), diagonal_index)
            for diagonal_index in set(diagonals)
        ),
        reverse=True,
    )
    assert list(zip(hits[:, SCORE], hits[:, COLUMN], strict=True)) == best[:4]


def test_the_index_lists_every_seed_under_its_key():
    aligner = Aligner(create_spaced_reference(np.random.default_rng(0), 200), LABEL_NOISE)
    index, kb = aligner.index, aligner.target.kb
    scheme, expected = index.scheme, []
    for column, skipped in itertools.product(range(len(kb)), range(scheme.length + 1)):
        sites = np.delete(np.arange(column, column + scheme.length + 2), skipped + 1)
        if sites[-1] < len(kb):
            steps = (np.diff(kb[sites]) / seeds.STEP_KB).astype(int)
            size_bins = scheme.size_bins[steps.clip(max=len(scheme.size_bins) - 1)]
            expected.append(
                (size_bins @ 131 ** np.arange(scheme.length) % scheme.bucket_count, column)
            )
    keys = np.repeat(np.arange(len(index.offsets) - 1), np.diff(index.offsets))
    assert sorted(zip(keys, index.columns, strict=True)) == sorted(expected)


def test_index_votes_match_reference_count():
    aligner = Aligner(create_spaced_reference(np.random.default_rng(0), 200), LABEL_NOISE)
    index, kb = aligner.index, aligner.target.kb[50:70] - aligner.target.kb[50]
    scheme, votes, last_row = index.scheme._replace(query_skips=False), Counter(), {}
    for row in range(len(kb)):
        for key in seeds._compute_seed_keys(kb, row, scheme.length, scheme):
            entries = range(*index.offsets[key : key + 2]) if key != seeds.NO_KEY else ()
            for entry in entries:
                diagonal = max(int((index.kb[entry] - kb[row]) / seeds.DIAGONAL_BIN_KB), 0)
                new_fraction = min(row - last_row.get(diagonal, -99), scheme.length) / scheme.length
                votes[diagonal] += new_fraction * math.log(1 + len(index.columns) / len(entries))
                last_row[diagonal] = row
    tallies, voted = np.zeros(999, seeds._TALLY_DTYPE), np.empty(999, np.int32)
    count = seeds._accumulate_votes(kb, index._replace(scheme=scheme), tallies, 1, voted)
    assert {
        diagonal_index: tallies["votes"][diagonal_index] for diagonal_index in voted[:count]
    } == pytest.approx(votes)
    assert votes.most_common(1)[0][0] == aligner.target.kb[50] // seeds.DIAGONAL_BIN_KB


def test_fitted_stretch_maximises_the_posterior():
    rng = np.random.default_rng(0)
    aligner = Aligner(create_spaced_reference(rng, 20), LABEL_NOISE)
    true = np.diff(aligner.target.kb)
    measured = 1.02 * true + rng.normal(0, 0.2, len(true))
    steps = np.column_stack([np.arange(20), np.arange(20), np.zeros(20)]).astype(np.int32)
    query = QueryStrand(np.cumsum([1, *measured]), 200.0, 1.0)
    candidates = np.linspace(0.9, 1.1, 2001)
    likelihood = norm(
        candidates[:, None] * true, np.sqrt(LABEL_NOISE.compute_variance(true))
    ).logpdf(measured)
    best = candidates[
        np.argmax(likelihood.sum(1) + norm(1, LABEL_NOISE.stretch_sd).logpdf(candidates))
    ]
    actual, _ = _fit_stretch(steps, query, aligner.target, aligner.scoring)
    assert actual == pytest.approx(best, abs=2e-4)


@pytest.mark.parametrize("seed", range(6))
def test_viterbi_path_matches_brute_force(seed):
    log_likelihoods = np.random.default_rng(seed).normal(0, 2, (7, 3))
    is_contig_start = np.arange(7) % 4 == 0

    def score_states(states):
        path = [1, *states[:4], 1, *states[4:], 1]
        return log_likelihoods[np.arange(7), states].sum() - 1.2 * np.count_nonzero(np.diff(path))

    best = max(map(score_states, itertools.product(range(3), repeat=7)))
    assert score_states(
        find_viterbi_path(log_likelihoods, is_contig_start, 1, 1.2)
    ) == pytest.approx(best)


def test_depth_counts_the_molecules_over_each_base_of_a_circle():
    start = np.random.default_rng(0).integers(100, size=30).astype(float)
    edges, depths = compute_depth_steps(start, start + 17, 100)
    expected = np.bincount(
        (start[:, None] + np.arange(17)).astype(int).ravel() % 100, minlength=100
    )
    np.testing.assert_array_equal(np.repeat(depths, np.diff(edges).astype(int)), expected)
