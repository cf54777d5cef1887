import numpy as np
import pytest
from scipy.stats import spearmanr

from tests.methods.probes.libraries import (
    FLAWED_LIBRARY,
    MARKER_LIBRARY,
    assemble_library,
    simulate_library,
)
from workbench.compute.jobs import Job
from workbench.core.datasets import to_text_array
from workbench.core.errors import WorkbenchError
from workbench.maps import edits, patches
from workbench.maps.model import UNPLACED
from workbench.methods.probes.datasets import Hybridizations, SparseCalls
from workbench.methods.probes.plugin import METHOD
from workbench.methods.probes.schema import ProbeMapModel
from workbench.methods.probes.simulation.planner import (
    HybridizationDesign,
    build_plan,
    infer_design,
    predict_detection,
)
from workbench.plugins.interfaces import BuildRequest
from workbench.plugins.registry import load_method
from workbench.project.project import Project
from workbench.services.build_map import build_map
from workbench.services.import_files import read_files

COMBINED_LIBRARY = {"genome_mb": 2.5}


def make_table(matrix, first=0):
    matrix = np.array(matrix)
    names = to_text_array([f"c{index}" for index in range(first, first + len(matrix))])
    probes = to_text_array([f"p{index}" for index in range(matrix.shape[1])])
    return Hybridizations.from_calls(
        SparseCalls.from_matrix(matrix), name="toy", names=names, probes=probes
    )


def test_the_published_scenario_gives_one_accurate_contig():
    simulated = simulate_library()
    metrics, noise = simulated.compute_metrics(), simulated.map.get_model(ProbeMapModel).probe_noise
    assert (metrics["contigs"], metrics["breaks"], metrics["placed"]) == (1, 0, 1)
    assert metrics["step_error_kb"] < 1.1
    assert np.median(noise.false_negative) == pytest.approx(0.2, abs=0.035)
    assert np.median(noise.false_positive) == pytest.approx(0.05, abs=0.015)
    assert np.median(noise.rate) == pytest.approx(1.25, rel=0.1)
    assert simulated.map.get_extent(0)[1] == pytest.approx(25, rel=0.07)


def test_noisy_data_give_more_contigs_but_no_misjoins():
    simulated = simulate_library(false_negative=0.3, false_positive=0.25, coverage=5.0)
    assert simulated.compute_metrics()["contigs"] > 3
    assert simulated.compute_metrics()["breaks"] == simulated.compute_metrics()["strays"] == 0
    assert np.median(
        simulated.map.get_model(ProbeMapModel).probe_noise.false_positive
    ) == pytest.approx(0.25, abs=0.04)


def test_flawed_clones_and_probes_are_flagged():
    simulated = simulate_library(**FLAWED_LIBRARY)
    assert simulated.compute_metrics()["breaks"] == simulated.compute_metrics()["strays"] == 0
    true_flaws = to_text_array([simulated.truth[name].flaw for name in simulated.map.items])
    flaws = simulated.map.placements.flaw
    assert set(flaws[true_flaws == "failed"]) == {"failed"}
    assert np.mean(flaws[true_flaws == "chimeric"] != "") > 0.8
    assert np.mean(flaws[true_flaws == "-"] != "") < 0.01
    analyzer = simulated.create_analyzer()
    kinds = np.strings.rstrip(analyzer.table.probes, "0123456789")
    for kind in ("dead", "sticky", "repetitive"):
        assert np.isin(analyzer.probe_flaws[kinds == kind], [kind, "saturated"]).mean() > 0.8, kind
    assert np.mean(analyzer.probe_flaws[kinds == "p"] != "") < 0.01


def test_threads_do_not_change_the_map():
    simulated = simulate_library(**FLAWED_LIBRARY)
    rebuilt = assemble_library(simulated.datasets, threads=3)
    np.testing.assert_equal(rebuilt.placements.to_columns(), simulated.map.placements.to_columns())


def test_single_copy_markers_give_correct_contigs():
    simulated = simulate_library("sts", **MARKER_LIBRARY)
    metrics, analyzer = simulated.compute_metrics(), simulated.create_analyzer()
    assert metrics["misjoins"] == 0
    assert metrics["placed"] > 0.9
    assert metrics["ng50_kb"] > 600
    repeated = np.strings.startswith(analyzer.table.probes, "repetitive")
    assert ((analyzer.probe_flaws == "repetitive") == repeated).mean() > 0.98
    assert set(analyzer.probe_flaws[repeated]) == {"repetitive"}
    (markers,) = analyzer.get_group_scores(simulated.map, 0).tracks
    assert set(markers.value) < set(analyzer.table.probes)


def test_probes_and_bands_together_give_fewer_contigs():
    simulated = simulate_library("oligo-bands", **COMBINED_LIBRARY)
    recipe = load_method("clones").get_recipe("assemble")
    by_bands = build_map(recipe, BuildRequest({"files": simulated.datasets[1:]}, recipe.settings()))
    separate_counts = [
        simulated.compute_metrics(map)["contigs"]
        for map in (by_bands, assemble_library(simulated.datasets[:1]))
    ]
    assert simulated.compute_metrics()["contigs"] < min(separate_counts)
    assert simulated.compute_metrics()["breaks"] == 0
    first, second = simulated.map.rows(0)[:2].tolist()
    assert "Their bands add" in simulated.create_analyzer().explain_pair(first, second)


def test_clone_with_one_fingerprint_kind_is_placed():
    simulated = simulate_library("oligo-bands", **COMBINED_LIBRARY)
    table, fingerprints = simulated.datasets
    matrix = table.calls.to_matrix(len(table.probes))
    names = np.where(np.arange(len(table)) % 7 == 0, "unfingerprinted " + table.names, table.names)
    renamed = Hybridizations.from_calls(
        SparseCalls.from_matrix(matrix), name="", names=names, probes=table.probes
    )
    map = assemble_library([renamed], [fingerprints])
    probe_only = np.flatnonzero(np.strings.startswith(map.items, "unf"))
    band_only = map.rows_named(
        np.strings.replace(map.items[probe_only], "unfingerprinted ", "").tolist()
    )
    assert (
        np.abs(map.placements.middle[probe_only] - map.placements.middle[band_only]) < 0.5
    ).mean() > 0.7
    with pytest.raises(WorkbenchError, match="No clone name is in both"):
        assemble_library([make_table(matrix)], [fingerprints])


def test_tables_of_different_probes_are_merged():
    simulated = simulate_library()
    (table,) = simulated.datasets
    matrix = table.calls.to_matrix(500)
    halves = [
        Hybridizations.from_calls(
            SparseCalls.from_matrix(matrix[:, columns]),
            name="",
            names=table.names,
            probes=table.probes[columns],
        )
        for columns in (slice(300), slice(300, None))
    ]
    np.testing.assert_equal(
        assemble_library(halves).placements.start, simulated.map.placements.start
    )


@pytest.mark.parametrize(
    "matrix",
    [
        [[1]],
        [[1, 1], [1, 1]],
        [[1, 0], [0, 1]],
        [[1, 2], [0, 0], [2, 2]],
        [[1, 1, 0]] * 9 + [[0, 0, 1]],
    ],
)
def test_degenerate_tables_give_a_valid_map(matrix):
    table = make_table(matrix)
    map = assemble_library([table])
    analyzer = METHOD.create_analyzer(map, [table])
    assert len(map.groups) <= 1
    assert analyzer.build_charts(map, Job(1))
    assert len(analyzer.build_tables(map, Job(1))["Probes"]["probe"]) == len(table.probes)
    assert isinstance(analyzer.find_doubts(map, Job(1)), list)


def test_unrelated_clones_are_not_joined():
    matrix = np.random.default_rng(1).random((150, 300)) < 0.6
    assert not assemble_library([make_table(matrix)]).groups


def test_given_rates_and_size_are_used():
    map = assemble_library(
        simulate_library().datasets, false_negative=0.25, false_positive=0.1, insert_kb=41
    )
    assert set(map.get_model(ProbeMapModel).probe_noise.false_negative) == {0.25}
    assert set(map.get_model(ProbeMapModel).probe_noise.false_positive) == {0.1}
    assert map.kb_per_unit == 41


def test_doubts_list_wrong_join_and_missing_join(tmp_path):
    simulated = simulate_library()
    with Project(tmp_path / "p.cwb", create=True) as project:
        (map,) = project.add(simulated.datasets, [simulated.map])
        map = project.edit(map, edits.split(map, 0, 12.0))
    with Project(tmp_path / "p.cwb") as project:
        map = project.map()
        analyzer = project.get_analyzer(map)
        (proposal,) = [
            doubt for doubt in analyzer.find_doubts(map, Job(1)) if doubt.kind == "possible join"
        ]
        assert analyzer.fit_join(map, proposal.join).probability > 0.99
        map = project.edit(
            map, edits.merge(map, proposal.join._replace(flip=not proposal.join.flip))
        )
        worst = max(analyzer.find_doubts(map, Job(1)), key=lambda doubt: doubt.priority)
        assert (worst.kind, worst.chance > 0.9) == ("weak join", True)


def test_best_position_of_removed_clone_is_the_original():
    simulated = simulate_library()
    rows = simulated.map.rows(0)[[100]]
    map = patches.apply_patch(simulated.map, edits.remove(simulated.map, rows).patch)[0]
    places = simulated.create_analyzer().find_best_places(map, rows)
    assert places.start == pytest.approx(simulated.map.placements.start[rows], abs=0.1)


def test_planner_predicts_detected_overlaps():
    simulated, design = simulate_library(), HybridizationDesign()
    middle = np.array([simulated.truth[name].middle for name in simulated.map.items]) / 40960
    overlapping = np.triu(np.abs(middle[:, None] - middle) < 1, 1)
    scores = simulated.create_analyzer().score_pairs(np.arange(250), np.arange(250)) * np.log(10)
    assert (scores[overlapping] > design.threshold).mean() == pytest.approx(
        predict_detection(design).mean(), abs=0.04
    )
    metrics = {figure.name: figure.value for figure in build_plan(design, None, Job(1)).figures}
    assert (metrics["sites_per_insert"], metrics["best_length"]) == (1.25, 9)
    inferred = HybridizationDesign(**infer_design(simulated.map, simulated.datasets))
    assert (inferred.probes, round(inferred.probe_length), round(inferred.coverage)) == (500, 8, 10)


def test_real_eight_mers_give_a_correct_map(real_data):
    metrics = simulate_library(
        genome=str(real_data / "genomes" / "ecoli_k12.fasta.gz")
    ).compute_metrics()
    assert metrics["breaks"] == metrics["strays"] == 0
    assert metrics["contigs"] <= 6
    assert metrics["placed"] > 0.99


def test_real_marker_hits_agree_with_the_fingerprint_map(real_data):
    (dataset,), (fpc_map,), _ = read_files([real_data / "clones" / "ctgdemo.fpc"])
    map = assemble_library([dataset])
    large = [rows for rows in map.get_rows_by_group().values() if len(rows) >= 20]
    assert sum(rows.size for rows in large) > 250
    for rows in large:
        assert (
            abs(spearmanr(map.placements.middle[rows], fpc_map.placements.middle[rows])[0]) >= 0.8
        )
    without_hits = ~np.isin(map.items, dataset.hits.clone)
    assert without_hits.sum() == 194
    assert (map.placements.group[without_hits] == UNPLACED).all()


def test_rare_multi_site_probes_are_not_classified_as_markers():
    simulated = simulate_library(genome_mb=3.0, probe_length=11, probes=1000, false_positive=0.002)
    assert not simulated.create_analyzer().panel.single_copy
    assert simulated.compute_metrics()["breaks"] == simulated.compute_metrics()["strays"] == 0


def test_short_clones_are_not_joined_for_having_few_hits():
    metrics = simulate_library(seed=2, insert_sd_kb=12.0).compute_metrics()
    assert metrics["breaks"] == metrics["strays"] == 0
