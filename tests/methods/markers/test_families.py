"""Outbred families and read depths, from simulated VCF files to maps, views and exports."""

from dataclasses import replace

import numpy as np
import pytest

from tests.methods.markers.factories import build_genetic_map, create_project
from workbench import api
from workbench.compute.jobs import Job
from workbench.methods.markers.genetics.crosses import Cross
from workbench.methods.markers.io import exports
from workbench.methods.markers.likelihoods import kernels
from workbench.methods.markers.ordering.likelihood_scores import score_likelihoods
from workbench.methods.markers.review.analyzer import MarkerAnalyzer
from workbench.methods.markers.simulation.evaluation import compute_linkage_metrics
from workbench.methods.markers.simulation.families import FamilyExperiment
from workbench.project.project import Project

EXPERIMENT = FamilyExperiment(markers=360, offspring=100, chromosomes=2, depth=6)


def simulate_and_map(directory, use_pedigree=True, **changes):
    experiment = replace(EXPERIMENT, **changes)
    (path,) = experiment.write_files(directory, 1)
    options = {"pedigree": str(directory / "pedigree.fam")} if use_pedigree else {}
    (data,) = api.read(path, **options).datasets
    truth, map = experiment.simulate_families(1), build_genetic_map(data)
    valid = ~truth.junk & (map.placements.group >= 0)
    columns = truth.group, truth.cm, map.placements.group, map.placements.start
    assert valid.mean() > 0.55  # a quarter of one family's markers do not segregate
    return data, map, compute_linkage_metrics(*(column[valid] for column in columns))


def assert_correct(metrics):
    assert (metrics["groups"], metrics["f_score"]) == (2, 1)
    assert metrics["worst_rho"] > 0.97
    assert 0.8 < metrics["length_ratio"] < 1.2


@pytest.fixture(scope="module")
def family(tmp_path_factory):
    return simulate_and_map(tmp_path_factory.mktemp("family"))


def test_family_gives_female_male_and_averaged_maps(family):
    _, map, metrics = family
    assert_correct(metrics)
    female, male = map.placements.extra["female_cM"], map.placements.extra["male_cM"]
    assert (female + male) / 2 == pytest.approx(map.placements.start, abs=1e-3, nan_ok=True)
    assert 0.4 < np.nanmax(male) / np.nanmax(female) < 0.85


def test_offspring_of_another_father_is_excluded(family):
    assert family[1].model.excluded_individuals["f1_1"].startswith("does not fit its parents")


def test_family_is_recognized_without_its_parents(tmp_path):
    _, map, metrics = simulate_and_map(tmp_path, use_pedigree=False, depth=15, mislabelled=0)
    assert map.model.cross == "outbred"
    assert_correct(metrics)


def test_small_families_give_one_map_and_a_table_of_agreement(tmp_path):
    data, map, metrics = simulate_and_map(tmp_path, families=4, offspring=30, markers=250)
    assert_correct(metrics)
    table = MarkerAnalyzer(map, [data]).build_tables(map, Job(1))["Families"]
    assert len(table["family"]) == 4 * len(map.groups)
    assert table["agreement (%)"].min() > 97


def test_x_chromosome_is_recognized(tmp_path):
    _, map, metrics = simulate_and_map(tmp_path, x_chromosome=True, depth=15)
    assert (metrics["groups"], metrics["f_score"]) == (2, 1)
    assert metrics["worst_rho"] > 0.75  # markers of the father alone show the sex, not a position
    assert any(note.startswith("Mapped as an X") for note in map.provenance.notes)


def test_family_is_saved_and_reviewed(family, tmp_path):
    data, map, _ = family
    create_project(tmp_path, data, map).close()
    with Project(tmp_path / "cross.cwb") as project:
        data, map = project.datasets[0], project.maps[0]
        analyzer, job, rows = MarkerAnalyzer(map, [data]), Job(1), map.rows(0)
        assert data.family_sizes == (100,)
        assert "Female and male maps" in [chart.title for chart in analyzer.build_charts(map, job)]
        assert all(0 <= doubt.chance <= 1 for doubt in analyzer.find_doubts(map, job))
        profile = analyzer.compute_threshold_profile(map, job)
        assert profile.predict_outcome(map.threshold).groups == len(map.groups)
        places = analyzer.find_best_places(map, rows[40:45])
        assert places.start == pytest.approx(map.placements.start[rows[40:45]], abs=10)
        assert analyzer.find_best_join(map, 0, 1).score < 3
        haplotypes = analyzer.build_graphical_genotypes(map, 0, rows[:0], False)
        columns = np.arange(len(rows))
        raw, corrected = haplotypes.get_raw_calls(columns), haplotypes.get_corrected_calls(columns)
        assert raw.shape[1] == 2 * analyzer.context.get_population().included.sum()
        assert (raw == corrected)[raw > 0].mean() > 0.97


def test_exported_cp_file_gives_the_same_map(family, tmp_path):
    data, map, _ = family
    exports.write_loc(tmp_path / "family.loc", map, [data], Job(1))
    rebuilt = build_genetic_map(api.read(tmp_path / "family.loc").datasets[0])
    rows = map.rows_named(rebuilt.names(rebuilt.rows(0)))
    assert len(set(map.placements.group[rows])) == 1
    assert abs(np.corrcoef(np.arange(len(rows)), map.placements.start[rows])[0, 1]) > 0.95
    exports.write_rqtl(tmp_path / "family.csv", map, [data], Job(1))
    codes = set((tmp_path / "family.csv").read_text().splitlines()[-1].split(",")[1:])
    assert {"5", "6", "7", "8"} <= codes <= {"-", *(str(code) for code in range(1, 15))}


@pytest.mark.parametrize("state_count", [2, 3, 4])
def test_likelihood_kernels_match_plain_sums(state_count):
    rng = np.random.default_rng(state_count)
    likelihoods, genotypes = rng.random((2, 5, state_count, 130), np.float32) + np.float32(0.01)
    loci = np.tile(np.arange(5), (5, 1))
    expected = np.log(np.einsum("msi,lsi->mli", likelihoods, genotypes)).sum(2)
    assert score_likelihoods(likelihoods, genotypes, loci) == pytest.approx(expected, abs=1e-3)
    rows, priors = rng.integers(0, state_count, (3, state_count)), rng.normal(size=(5, 2, 3))
    terms = np.log(np.einsum("mcsi,lsi->mlci", likelihoods[:, rows], genotypes))
    scores = np.add.reduceat(terms, [0, 30], axis=3).transpose(0, 1, 3, 2) + priors[:, None]
    arguments = likelihoods, priors, rows, np.array([0, 30, 130]), genotypes
    assert kernels.scan_loci(*arguments) == pytest.approx(scores.max(3).sum(2), abs=1e-3)
    chosen = kernels.choose_configurations(*arguments, np.arange(5))
    assert (chosen == scores[np.arange(5), np.arange(5)].argmax(2)).all()


def test_outbred_transitions_have_a_rate_for_each_parent():
    transitions = Cross("outbred").compute_transitions(np.array([[10.0, 0.0]]))[0]
    assert transitions[0] == pytest.approx([0.5, 0, 0.5, 0])
