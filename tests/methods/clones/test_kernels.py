"""Each kernel against a slow reference implementation."""

import csv
import itertools
import math

import numpy as np
import pytest
from scipy import stats
from scipy.ndimage import gaussian_filter1d

from workbench.compute.jobs import Job
from workbench.core.arrays import compute_offsets
from workbench.core.datasets import to_text_array
from workbench.methods.clones.consensus import consensus_filter, end_profiles, polishing
from workbench.methods.clones.consensus.polishing import average_by_lane
from workbench.methods.clones.consensus.windows import ExpectedBands, find_best_window
from workbench.methods.clones.datasets import CloneMarkerHits, Fingerprints
from workbench.methods.clones.noise.lanes import (
    COMIGRATION_RADIUS,
    MATCH_RADIUS,
    PAIR_VARIANCE,
    STEPS_PER_SD,
    Lanes,
    compute_error_density,
    create_lanes,
)
from workbench.methods.clones.noise.model import BandAxis, CloneNoiseModel
from workbench.methods.clones.noise.normalized_gel import VECTOR_RADIUS, NormalizedGel
from workbench.methods.clones.overlaps import pair_scoring, screening
from workbench.methods.clones.overlaps.matching import allocate_candidates, keep_best_matching
from workbench.methods.clones.overlaps.sulston import compute_sulston_scores
from workbench.methods.clones.plugin import METHOD
from workbench.services.import_files import read_files

SEEDS = pytest.mark.parametrize("seed", range(5))


def generate_lanes(rng, starts, size=20, gel_length=2000, missed=0.1, separated=False):
    """With `separated`, no two bands are close enough to compete for a match."""
    genome = rng.uniform(20, gel_length, max(starts) + size)
    if separated:
        genome = rng.permutation(np.linspace(20, gel_length, len(genome)))
    seen = [genome[start : start + size][rng.random(size) > missed] for start in starts]
    lanes = [np.sort(lane + rng.normal(size=len(lane))) for lane in seen]
    value = np.concatenate(lanes, dtype=np.float32)
    return Lanes(
        compute_offsets([len(bands) for bands in lanes]), value, np.full_like(value, gel_length)
    )


def get_lane(lanes, index):
    span = slice(*lanes.offsets[index : index + 2])
    return lanes.value[span].astype(float), lanes.inverse_density[span].astype(float)


def match_reference(gain):
    """Return the gains of the best matching that keeps both lists in order."""
    best = {(i, j): [] for i in range(-1, len(gain)) for j in range(-1, gain.shape[1])}
    for i, j in np.ndindex(gain.shape):
        taken = [*best[i - 1, j - 1], gain[i, j]] if gain[i, j] > 0 else []
        best[i, j] = max(best[i - 1, j], best[i, j - 1], taken, key=sum)
    return best[len(gain) - 1, gain.shape[1] - 1]


def test_the_error_is_students_t():
    differences = np.linspace(-9, 9, 19)
    expected = stats.t.pdf(differences, 7, scale=math.sqrt(2 * 5 / 7))
    np.testing.assert_allclose(compute_error_density(differences, 2.0), expected, rtol=1e-3)


@pytest.mark.parametrize("seed", range(40))
def test_matching(seed):
    rng = np.random.default_rng(seed)
    gain = rng.uniform(0.1, 5, (9, 9)) * (rng.random((9, 9)) < 0.3)
    first, second = np.nonzero(gain)
    candidates, count = allocate_candidates(9), len(first)
    candidates.first[:count], candidates.second[:count] = first, second
    candidates.odds[:count] = np.exp(gain[first, second])
    count = keep_best_matching(candidates, count)
    assert (np.diff(candidates.first[:count]) > 0).all() and (
        np.diff(candidates.second[:count]) > 0
    ).all()
    assert np.log(candidates.odds[:count]).sum() == pytest.approx(sum(match_reference(gain)), 1e-5)


def score_pair_reference(first, second, agreement):
    difference = first[0][:, None] - second[0]
    weight = compute_error_density.py_func(difference, PAIR_VARIANCE) * np.minimum(
        first[1][:, None], second[1]
    )
    weights = np.expm1(match_reference(np.log1p(weight) * (np.abs(difference) <= MATCH_RADIUS)))
    a, b = len(first[0]), len(second[0])
    shared = (
        agreement
        * min(a, b)
        * np.arange(1, pair_scoring.OVERLAP_STEPS + 1)
        / pair_scoring.OVERLAP_STEPS
    )
    ratios = [
        math.exp(s)
        * (1 - s / a) ** a
        * (1 - s / b) ** b
        * np.prod(1 + weights * s / (a - s) / (b - s))
        for s in shared
    ]
    contained = abs(a - b) / (a + b)
    return math.log((1 - contained) * np.mean(ratios) + contained * ratios[-1])


@SEEDS
def test_pair_scores(seed):
    lanes = generate_lanes(np.random.default_rng(seed), [0, 2, 9, 30, 100], size=40, gel_length=900)
    first, second = np.array(list(itertools.combinations(range(5), 2))).T
    expected = [
        score_pair_reference(get_lane(lanes, a), get_lane(lanes, b), 0.8)
        for a, b in zip(first, second, strict=True)
    ]
    actual = pair_scoring.score_pairs(lanes, first, second, 0.8, Job()).log_ratio
    np.testing.assert_allclose(actual, expected, atol=1e-3)


def test_screen_keeps_all_strong_pairs():
    rng = np.random.default_rng(0)
    lanes = generate_lanes(rng, rng.integers(0, 3000, 400), size=40)
    all_pairs = np.array(np.triu_indices(400, 1))
    scores = pair_scoring.score_pairs(lanes, *all_pairs, 0.8, Job()).log_ratio
    strong = set(zip(*all_pairs[:, scores > 15].tolist(), strict=True))
    actual = [
        np.sort(screening.screen_pairs(lanes, 20, Job(threads)), axis=0) for threads in (1, 3)
    ]
    np.testing.assert_array_equal(*actual)
    kept = set(zip(*actual[0].tolist(), strict=True))
    assert len(strong) > 800 and strong <= kept and len(kept) == actual[0].shape[1] < 5000


def test_screen_row_sums():
    rng = np.random.default_rng(0)
    table = rng.integers(0, screening.MAX_WEIGHT + 1, (50, screening.TILE_SIZE), np.uint8)
    rows, sums = rng.integers(0, 50, 64, np.uint32), np.empty(screening.TILE_SIZE, np.uint16)
    screening._add_rows(table, rows, sums)
    np.testing.assert_array_equal(sums, table[rows].sum(axis=0))


@SEEDS
def test_best_window(seed):
    rng = np.random.default_rng(seed)
    consensus = ExpectedBands(
        rng.uniform(20, 2000, 40).astype("f4"), np.full(40, 1.2, "f4"), np.full(40, 0.9, "f4")
    )
    value = np.sort(
        np.append(consensus.value[10:25] + rng.normal(size=15), rng.uniform(20, 2000, 5))
    )
    difference = consensus.value[:, None] - value
    weight = (
        compute_error_density.py_func(difference, 1.2) * 2000 * (np.abs(difference) <= MATCH_RADIUS)
    ).sum(axis=1)
    terms = np.log1p(0.9 * (weight / len(value) - 1))
    best = max((terms[a:b].sum(), a, b) for a, b in itertools.combinations(range(41), 2))
    first, last, score, _ = find_best_window(value.astype("f4"), np.full(20, 2000, "f4"), consensus)
    assert (score, first, last) == pytest.approx(best, 1e-3)


def run_filter_reference(lanes, layout, rates):
    """Filter with a probability for every band in every cell, retiring no band."""
    centres, bands, scores = np.arange(layout.window_start[0], layout.window_stop[-1]) + 0.5, [], []
    unseen = np.ones(len(centres))
    for clone, start, end, window_stop in zip(
        layout.clones, layout.start, layout.end, layout.window_stop, strict=True
    ):
        inside = np.minimum(centres - start, end - centres)
        reached = (inside >= -consensus_filter.MARGIN_CELLS) & (centres < window_stop)
        cover = reached / (1 + np.exp(-inside / consensus_filter.EDGE_SCALE))
        shown, (value, inverse_density) = rates.detection * cover, get_lane(lanes, clone)
        length, new_true = (end - start) * rates.cell_length, shown @ unseen * rates.cell_length
        new_total = new_true + rates.false_band_rate * length
        unrelated = (rates.detection + rates.false_band_rate) * length
        score, matched = unrelated - new_total + len(value) * math.log(new_total / unrelated), set()
        for band in bands:
            probability, index = shown @ band["where"], np.abs(value - band["value"]).argmin()
            variance = 1 + consensus_filter.compute_band_variance.py_func(
                band["support"], rates.systematic_variance
            )
            density = compute_error_density.py_func(value[index] - band["value"], variance)
            odds = probability / (1 - probability) * density * inverse_density[index] / new_total
            score += math.log(1 - probability)
            if odds > 1 and abs(value[index] - band["value"]) <= MATCH_RADIUS:
                score += math.log1p(odds)
                matched.add(index)
                band["where"] *= (
                    shown
                    / probability
                    * (1 - consensus_filter.MIN_FALSE_PROBABILITY / band["support"] ** 2)
                )
                band["support"] += 1
                band["value"] += (value[index] - band["value"]) / band["support"]
            else:
                band["where"] *= (1 - shown) / (1 - probability)
        posterior = (
            unseen
            * cover
            / (unseen @ cover)
            * min(new_true / new_total, 1 - consensus_filter.MIN_FALSE_PROBABILITY)
        )
        new = [value[index] for index in range(len(value)) if index not in matched]
        bands += [
            {"value": band_value, "support": 1, "where": posterior.copy()} for band_value in new
        ]
        unseen *= 1 - shown
        scores.append(score)
    return scores, sorted(band["support"] for band in bands)


RATES = consensus_filter.FilterParameters(0.9, 0.05, 0.1, 1.0)


def filter_clones(lanes, clones, starts, kept=0):
    start = np.array(starts, float)
    window_stop = start.astype(int) + 20 + consensus_filter.MARGIN_CELLS
    window_start = np.minimum(
        start.astype(int) - consensus_filter.MARGIN_CELLS, window_stop[-1] - kept
    )
    layout = consensus_filter.CellLayout(
        np.array(clones), start, start + 20, window_start, window_stop
    )
    return layout, consensus_filter.run_filter(lanes, layout, RATES)


@SEEDS
def test_consensus_filter(seed):
    starts = [0, 3, 4, 11, 18, 20, 33, 35]
    lanes = generate_lanes(np.random.default_rng(seed), starts, separated=True)
    layout, state = filter_clones(lanes, range(8), starts)
    scores, supports = run_filter_reference(lanes, layout, RATES)
    np.testing.assert_allclose(state.fits["log_ratio"], scores, atol=0.1)
    assert (
        sorted(state.active.bands["support"][: state.active.counts[consensus_filter.BAND_COUNT]])
        == supports
    )


def compute_visibility_reference(profile, other, comigration):
    close = np.abs(profile.bands[0][:, None] - other.bands[0]) <= COMIGRATION_RADIUS
    return (
        1 - comigration * close * other.posterior[:-1, : end_profiles.END_CLONE_CELLS].sum(axis=1)
    ).prod(axis=1)


def compute_curve_reference(first, second, comigration, concordance):
    curve = []
    visible = (
        concordance * compute_visibility_reference(first, second, comigration),
        concordance * compute_visibility_reference(second, first, comigration),
    )
    for shift in range(end_profiles.CELL_COUNT):
        first_cells = first.posterior[:, : shift + 1].astype(float)
        second_cells = second.posterior[:, shift::-1]
        joint = first_cells @ second_cells.T
        missed, other_missed = 1 - visible[0] * joint[:-1, -1], 1 - visible[1] * joint[-1, :-1]
        (value, support, inverse_density), (other_value, other_support, other_inverse) = (
            first.bands[:3],
            second.bands[:3],
        )
        variance = sum(
            consensus_filter.compute_band_variance.py_func(s, 0.1)
            for s in (support[:, None], other_support)
        )
        difference = value[:, None].astype(float) - other_value
        weight = compute_error_density.py_func(difference, variance) * np.minimum(
            inverse_density[:, None], other_inverse
        )
        odds = (
            weight
            * concordance
            * (np.abs(difference) <= MATCH_RADIUS)
            * joint[:-1, :-1]
            / np.outer(missed, other_missed)
        )
        unmatched = np.log(missed).sum() + np.log(other_missed).sum()
        curve.append(concordance * joint[-1, -1] + unmatched + np.log1p(odds).sum())
    return np.array(curve)


@SEEDS
@pytest.mark.parametrize(("comigration", "concordance"), [(0.0, 1.0), (0.9, 0.85)])
def test_overlap_curve(seed, comigration, concordance):
    lanes = generate_lanes(np.random.default_rng(seed), [0, 4, 9, 31, 25, 21], separated=True)
    ends = []
    for clones, starts in (([0, 1, 2], [0, 4, 9]), ([3, 4, 5], [0, 6, 10])):
        layout, state = filter_clones(lanes, clones, starts, end_profiles.CELL_COUNT)
        fields = end_profiles.extract_end_profile(state, layout.window_stop[-1] - 1, 0.0)
        ends.append(end_profiles.ContigEndProfile(*fields))
    curve = end_profiles.compute_overlap_curve(
        *ends, RATES._replace(comigration_probability=comigration, concordance=concordance)
    )
    expected = compute_curve_reference(*ends, comigration, concordance)
    peak = expected.argmax()
    assert abs(peak + 1 - 2 * consensus_filter.MARGIN_CELLS - 8) <= 2
    np.testing.assert_allclose(curve[peak - 3 : peak + 4], expected[peak - 3 : peak + 4], atol=0.3)


@SEEDS
def test_end_profile(seed):
    lanes = generate_lanes(np.random.default_rng(seed), [0, 4, 9], separated=True)
    layout, state = filter_clones(lanes, [0, 1, 2], [0, 4, 9], end_profiles.CELL_COUNT)
    last_cell, active = layout.window_stop[-1] - 1, state.active
    bands, posterior = end_profiles.extract_end_profile(state, last_cell, 0.3)
    live = active.bands[active.live[: active.counts[consensus_filter.LIVE_COUNT]]]
    rows = (last_cell - np.arange(end_profiles.CELL_COUNT)) % len(state.posterior.unseen)
    exact = state.posterior.probability[rows][:, live["slot"]].T
    spread = gaussian_filter1d(exact, end_profiles.MISPLACEMENT_SD, axis=1, mode="reflect")
    np.testing.assert_allclose(posterior[:-1], 0.7 * exact + 0.3 * spread, atol=1e-3)
    np.testing.assert_allclose(posterior[-1], 1 - state.posterior.unseen[rows])
    np.testing.assert_array_equal(bands[0], live["value"])
    np.testing.assert_array_equal(bands[3] < 14, exact[:, :14].sum(axis=1) > 0.3)


@SEEDS
def test_cell_layout(seed):
    start = np.sort(np.random.default_rng(seed).uniform(-50, 50, 9))
    end = start + np.random.default_rng(seed).uniform(10, 40, 9)
    layout, origin = consensus_filter.create_cell_layout(np.arange(9), start, end, 1.3, 48)
    np.testing.assert_allclose(origin + 1.3 * np.array([layout.start, layout.end]), [start, end])
    margin = consensus_filter.MARGIN_CELLS
    stops = [math.ceil(layout.end[: step + 1].max() - 1e-6) + margin for step in range(9)]
    starts = [min(int(layout.start[step:].min()) - margin, stops[-1] - 48) for step in range(9)]
    assert (layout.window_start.tolist(), layout.window_stop.tolist()) == (starts, stops)
    assert layout.end.max() == pytest.approx(stops[-1] - margin) and min(starts) >= 0


@SEEDS
def test_polishing(seed):
    starts = np.array([0.0, 3, 4, 11, 18, 20])
    lanes = generate_lanes(np.random.default_rng(seed), starts.astype(int), separated=True)
    clones, start, lengths = np.arange(6), starts, np.full(6, 20.0)
    actual = polishing.polish_layout(lanes, clones, start, start + 20, lengths, 1e9, RATES)
    for _ in range(polishing.POLISHING_PASSES):
        position, _, _, p_true, labels, _ = polishing.compute_consensus(
            lanes, clones, start, start + 20, RATES
        )
        order, spaced = np.argsort(position, kind="stable"), np.empty(len(position))
        spaced[order] = np.cumsum(p_true[order]) - p_true[order] / 2
        by_clone = np.split(labels, np.cumsum(lanes.sizes[clones])[:-1])
        middle = -np.array([np.average(spaced[b], weights=p_true[b] + 1e-6) for b in by_clone])
        clones, start = clones[np.argsort(middle)], np.sort(middle) - 10
    assert actual[0].tolist() == clones.tolist()
    np.testing.assert_allclose(actual[1], start, atol=0.01)


def test_average_by_lane():
    rng = np.random.default_rng(0)
    labels, values, weights = rng.integers(0, 9, 20, np.int32), rng.random(9), rng.random(9, "f4")
    expected = [np.average(values[part], weights=weights[part]) for part in np.split(labels, [7])]
    np.testing.assert_allclose(
        average_by_lane(np.array([0, 7, 20]), labels, values, weights), expected, 1e-5
    )


def test_sulston_scores_match_bioperl(real_data):
    (library,) = read_files([real_data / "clones/biofpc.fpc"], METHOD.readers).datasets
    text = (real_data / "clones/biofpc_pair_scores.tsv").read_text()
    first, second, matches, scores = zip(
        *csv.reader(text.splitlines(), delimiter="\t"), strict=True
    )
    clone_indices = {name: clone for clone, name in enumerate(library.names.tolist())}
    clones = (np.array([clone_indices[name] for name in side]) for side in (first, second))
    actual = compute_sulston_scores(library, *clones, library.tolerance, library.gel_length, Job())
    assert len(matches) == 62_835
    np.testing.assert_array_equal(actual[0], np.array(matches, int))
    assert [f"{max(score, 1e-37):.0e}" for score in actual[1]] == list(scores)


def generate_library(rng, count=12):
    """Return a library of two dyes; some lanes are empty, and the first has two marker hits."""
    sizes = rng.integers(0, 9, (count, 2)) * (rng.random((count, 1)) > 0.2)
    return Fingerprints(
        name="random",
        names=to_text_array([f"c{n}" for n in range(count)]),
        offsets=compute_offsets(sizes.sum(axis=1)),
        bands=np.concatenate([np.sort(rng.uniform(0, 99, n)) for n in sizes.ravel()], dtype="f4"),
        channels=np.repeat(np.tile([0, 1], count), sizes.ravel()).astype(np.uint8),
        channel_names=("blue", "green"),
        hits=CloneMarkerHits(to_text_array(["c0", "c0"]), to_text_array(["m1", "m2"])),
    )


@SEEDS
def test_matches_are_counted_within_each_channel(seed):
    library = generate_library(np.random.default_rng(seed))
    position = library.bands + 1000.0 * library.channels
    first, second = np.triu_indices(len(library), 1)
    expected = [
        len(match_reference(1.0 * (np.abs(np.subtract.outer(first_lane, second_lane)) <= 4)))
        for first_lane, second_lane in (
            (position[library.get_lane_slice(a)], position[library.get_lane_slice(b)])
            for a, b in zip(first, second, strict=True)
        )
    ]
    assert compute_sulston_scores(library, first, second, 4, 200, Job(1))[0].tolist() == expected


@SEEDS
def test_normalized_gel_removes_vectors_and_shifts_and_adds_hits(seed):
    rng = np.random.default_rng(seed)
    library = generate_library(rng)
    axis = BandAxis(0, 200, np.array([0.0, 400]), np.array([50.0, 450]))
    noise = CloneNoiseModel(axis, 0.1, np.array([70.0, 72, 300]), rng.normal(size=len(library)))
    gel = NormalizedGel(library, noise)
    for clone, shift in enumerate(noise.shifts):
        bands = list(range(*library.offsets[clone : clone + 2]))
        value = 50 + library.bands + 200.0 * library.channels - shift
        for vector in noise.vectors:
            difference = np.abs(value[bands] - vector)
            if difference.min(initial=np.inf) < VECTOR_RADIUS:
                assert gel.is_vector[bands.pop(difference.argmin())]
        lane_slice = slice(*gel.lanes.offsets[clone : clone + 2])
        assert gel.source[lane_slice].tolist() == bands + [-1, -1] * (clone == 0)
        np.testing.assert_allclose(gel.lanes.value[lane_slice][: len(bands)], value[bands], 1e-5)
    assert gel.is_vector.sum() + gel.band_counts.sum() == len(library.bands)


def test_inverse_density_matches_smoothed_density():
    value = np.random.default_rng(0).uniform(20, 200, 500).astype(np.float32)
    steps = np.rint(value * STEPS_PER_SD) / STEPS_PER_SD
    difference = steps[:, None] - steps
    density = compute_error_density.py_func(difference, PAIR_VARIANCE) * (
        np.abs(difference) <= MATCH_RADIUS
    )
    many_lanes = np.append(np.zeros(10**6, np.int64), len(value))
    np.testing.assert_allclose(
        create_lanes(many_lanes, value).inverse_density, 1 / density.mean(axis=1), 1e-3
    )
