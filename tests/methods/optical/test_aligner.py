from dataclasses import replace

import numpy as np
import pytest

from tests.methods.optical.factories import (
    LABEL_NOISE,
    SMALL_LABEL,
    SMALL_RMAP,
    create_molecule,
    create_spaced_reference,
    get_truth_columns,
)
from workbench.compute.jobs import Job
from workbench.methods.optical.aligner import aligner as aligning
from workbench.methods.optical.aligner.aligner import Aligner, AlignerOptions
from workbench.methods.optical.aligner.anchors import AlignmentAnchors
from workbench.methods.optical.aligner.chunks import extract_chunks
from workbench.methods.optical.datasets import ReferenceMaps, SiteMaps
from workbench.methods.optical.noise.fitting import fit_noise
from workbench.methods.optical.review.ladder import build_ladder
from workbench.methods.optical.review.site_states import MATCHED, UNMATCHED
from workbench.methods.optical.schema import SCHEMA
from workbench.methods.optical.simulation.experiments import run_experiment

REFERENCE = create_spaced_reference(np.random.default_rng(0), maps=2)
SITES = REFERENCE.get_sites(1)


def align_query(query, reference=REFERENCE, **options):
    return Aligner(reference, LABEL_NOISE, AlignerOptions(**options)).align_queries(query)


@pytest.mark.parametrize("strategy", ["index", "exhaustive"])
@pytest.mark.parametrize("score", ["likelihood", "soma-like"])
@pytest.mark.parametrize("strand", [1, -1])
def test_an_exact_molecule_matches_site_for_site(strategy, score, strand):
    alignments = align_query(
        create_molecule(SITES[50:80][::strand]), strategy=strategy, score=score
    )
    assert (alignments.target[0], alignments.strand[0]) == (1, strand)
    assert alignments.get_pairs(0).target_site.tolist() == list(range(50, 80))
    assert alignments.get_pairs(0).query_site.tolist() == list(range(30))[::strand]
    assert alignments.target_start[0] == pytest.approx(SITES[50] - 1500, abs=5)


def test_missed_and_false_sites_and_the_stretch_are_recovered():
    sites = np.sort([*np.delete(SITES[50:90], [10, 20]), SITES[80] + 1050]) * 1.025
    query = create_molecule(sites)
    alignments = align_query(query)
    chunks = extract_chunks(alignments, query, REFERENCE)
    ladder = build_ladder(alignments, 0, query, REFERENCE, LABEL_NOISE)
    assert (chunks.missed.sum(), chunks.false.sum(), chunks.outlier.sum()) == (2, 1, 0)
    assert alignments.stretch[0] == pytest.approx(1.025, abs=0.005)
    assert ladder.target.sites[ladder.target.states == UNMATCHED].tolist() == [SITES[60], SITES[70]]
    assert np.bincount(ladder.query.states)[[MATCHED, UNMATCHED]].tolist() == [38, 1]


@pytest.mark.parametrize("ends", ["partial", "whole"])
def test_an_insertion_is_one_outlier_chunk(ends):
    query = create_molecule(np.append(SITES[50:70], SITES[70:90] + 30_000))
    alignments = align_query(query, ends=ends)
    chunks = extract_chunks(alignments.select_rows([0]), query, REFERENCE)
    assert alignments.matched[0] == 40
    assert (chunks.query_kb - chunks.target_kb)[chunks.outlier] == pytest.approx([30])
    assert UNMATCHED not in build_ladder(alignments, 0, query, REFERENCE, LABEL_NOISE).target.states


def test_a_chimera_aligns_in_two_pieces():
    alignments = align_query(create_molecule(SITES[50:80], REFERENCE.get_sites(0)[300:280:-1]))
    assert alignments.target.tolist() == [1, 0]
    assert alignments.strand.tolist() == [1, -1]
    assert alignments.piece.tolist() == [0, 1]
    assert not alignments.is_secondary.any()
    assert alignments.query_end[0] <= alignments.query_start[1]


def test_overhang_is_unpenalised_only_in_overhang_mode():
    query = create_molecule(SITES[-20:], np.arange(12) * 6100.0)
    scores = [align_query(query, ends=ends).get_best_scores(1)[0] for ends in ("overhang", "whole")]
    assert scores[0] > 40
    assert scores[1] < scores[0] - 10


def test_exact_duplication_gives_two_equally_probable_alignments():
    duplicated = ReferenceMaps.from_sites(
        [SITES, SITES[40:100] - SITES[39]], [SITES[-1] + 9, SITES[100]]
    )
    alignments = align_query(create_molecule(SITES[50:80]), duplicated)
    assert alignments.is_secondary.tolist() == [False, True]
    assert alignments.uniqueness == pytest.approx([0.5, 0.5], abs=0.01)


def test_a_molecule_crosses_the_origin_of_a_circle():
    circle = REFERENCE.select_maps([1]).replace(circular=np.array([True]))
    alignments = align_query(
        create_molecule(np.append(SITES[-15:], SITES[:15] + circle.lengths[0])), circle
    )
    assert len(alignments) == 1
    assert alignments.pairs.target_site.tolist() == [*range(385, 400), *range(15)]
    assert alignments.target_start[0] < circle.lengths[0] < alignments.target_end[0]


def test_sites_in_a_reference_gap_are_not_penalised():
    query, kept = create_molecule(SITES[50:90]), np.delete(SITES, range(75, 110))
    gap = np.array([[0, SITES[74] + 500, SITES[110] - 500]], np.int64)
    without_gap = ReferenceMaps.from_sites([kept], [SITES[-1] + 9], gaps=np.array([[0, 0, 10]]))
    scores = [
        align_query(query, reference).score[0]
        for reference in (without_gap.replace(gaps=gap), without_gap)
    ]
    assert scores[0] - scores[1] == pytest.approx(6, abs=0.3)


def test_a_consensus_map_of_many_mb_is_one_alignment():
    reference = create_spaced_reference(np.random.default_rng(1), 3000)
    sites = reference.positions[100:2600]
    alignments = align_query(
        create_molecule(np.append(sites[:1000], sites[1000:] + 20_000) * 1.01), reference
    )
    assert alignments.matched.tolist() == [2500]
    assert alignments.pairs.outlier.sum() == 1


def test_maps_with_too_few_sites_have_no_alignment():
    sparse = SiteMaps.from_sites([[], [5.0], [5.0, 9000.0]], [1e4] * 3)
    assert (
        len(align_query(sparse))
        == len(align_query(create_molecule(SITES[:30]), sparse.select_maps([0, 1])))
        == 0
    )


@pytest.fixture(scope="module")
def label_simulation():
    return run_experiment(replace(SMALL_LABEL, molecules=300), seed=1)


def test_threads_do_not_change_the_result(label_simulation):
    aligner = Aligner(label_simulation.reference, LABEL_NOISE)
    serial, parallel = (
        SCHEMA.encode_record(aligner.align_queries(label_simulation.molecules, Job(threads)))
        for threads in (1, 3)
    )
    np.testing.assert_equal(serial, parallel)


def test_automatic_search_matches_exhaustive_search(label_simulation, monkeypatch):
    monkeypatch.setattr(aligning, "MAX_SCAN_ONLY_COLUMNS", 0)
    aligner = Aligner(label_simulation.reference, LABEL_NOISE)
    automatic = aligner.align_queries(label_simulation.molecules).get_best_scores(300)
    assert "index" in vars(aligner)
    exhaustive = align_query(
        label_simulation.molecules, label_simulation.reference, strategy="exhaustive"
    )
    assert np.mean(np.abs(automatic - exhaustive.get_best_scores(300)) < 0.5) > 0.97


def test_alignment_from_anchors_matches_search(label_simulation):
    aligner = Aligner(label_simulation.reference, LABEL_NOISE)
    maps = (label_simulation.molecules, label_simulation.reference)
    alignments = aligner.align_queries(label_simulation.molecules)
    alignments = alignments.select_rows(
        alignments.is_best & (get_truth_columns(label_simulation)[5][alignments.query] == "-")
    )
    anchored = aligner.align_at_anchors(
        label_simulation.molecules, AlignmentAnchors.from_alignments(alignments, *maps)
    )
    assert np.mean(np.abs(anchored.score - alignments.score) < 0.5) > 0.97


@pytest.mark.parametrize(
    "design",
    [SMALL_RMAP, replace(SMALL_LABEL, molecules=400, scale=0.88, detected=0.8, sizing_sd=0.15)],
)
def test_noise_fit_recovers_simulated_parameters(design):
    simulation = run_experiment(design, seed=2)
    noise = fit_noise(simulation.molecules, simulation.reference).noise
    assert noise.detected == pytest.approx(design.detected, abs=0.04)
    assert noise.scale == pytest.approx(design.scale, abs=0.01)
    assert noise.stretch_sd == pytest.approx(design.stretch_sd, rel=0.3)
    assert noise.compute_variance(10.0) == pytest.approx(10 * design.sizing_sd**2, rel=0.25)
    assert noise.false_per_100kb == pytest.approx(design.false_per_100kb, rel=0.6)
