from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import spearmanr

from tests.factories import assert_same_map
from tests.methods.clones.libraries import (
    apply_edit,
    assemble_library,
    read_true_positions,
    simulate_library,
)
from workbench.compute.jobs import Job
from workbench.core.errors import WorkbenchError
from workbench.maps import edits
from workbench.maps.model import UNPLACED
from workbench.methods.clones.datasets import CloneAnnotations, CloneMarkerHits
from workbench.methods.clones.fitting.fitted_library import FittedBandLibrary
from workbench.methods.clones.library.canonical_order import reorder_clones
from workbench.methods.clones.plugin import METHOD
from workbench.methods.clones.schema import CloneMapModel
from workbench.methods.clones.settings import CloneSettings
from workbench.methods.clones.simulation.simulator import IDEAL_AGAROSE
from workbench.plugins.interfaces import BuildRequest
from workbench.services.build_map import build_map
from workbench.services.import_files import read_files
from workbench.services.simulate import evaluate


@pytest.fixture(scope="module")
def hicf(tmp_path_factory):
    directory = tmp_path_factory.mktemp("hicf")
    (data,) = simulate_library("hicf", directory, genome_mb=12, chromosomes=3)
    return directory, data, assemble_library([data])


def select_clones(data, clones):
    return replace(reorder_clones(data, np.asarray(clones)), id=f"{data.id}{len(clones)}")


def test_chromosomes_are_contiguous_and_flaws_are_classified(hicf):
    directory, _, map = hicf
    metrics, flaw = evaluate(map, directory), read_true_positions(directory)[2]
    assert metrics["contigs"] <= 4 and metrics["breaks"] == 0 and metrics["placed"] > 0.99
    assert metrics["order_error_kb"] < 2 and metrics["sound_flagged"] < 0.01
    for kind in ("chimeric", "contaminated", "failed"):
        assert np.mean(map.placements.flaw[flaw == kind] == kind) > 0.75


def test_the_noise_is_measured(hicf):
    noise = hicf[2].get_model(CloneMapModel).band_noise
    assert noise.detection == pytest.approx(0.87, abs=0.03)
    assert noise.false_band_rate == pytest.approx(0.08, abs=0.03)
    assert len(noise.vectors) == 4 and noise.comigration_probability > 0.9


@pytest.mark.parametrize(("name", "changes"), [("cosmid", {}), ("agarose", {"coverage": 6})])
def test_low_coverage_gives_more_contigs_without_misjoins(name, changes, tmp_path):
    metrics = evaluate(
        assemble_library(simulate_library(name, tmp_path, genome_mb=6, **changes)), tmp_path
    )
    assert metrics["breaks"] == 0 and metrics["placed"] > 0.96 and metrics["contigs"] < 25


def test_result_is_independent_of_thread_count(hicf):
    _, data, map = hicf
    other = assemble_library([data], threads=3)
    assert_same_map(other.replace(id=map.id, provenance=map.provenance), map)


def test_assembly_is_robust_to_units_and_lane_shifts(hicf):
    directory, data, map = hicf
    clone = int(map.rows(0)[50])
    bands = data.bands.copy()
    bands[data.get_lane_slice(clone)] += 9
    other = assemble_library([replace(data, bands=bands / 10 + 50)])
    assert len(other.groups) == len(map.groups) and evaluate(other, directory)["breaks"] == 0
    assert other.placements.flaw[clone] == "shifted" and other.placements.group[clone] == 0


def test_rebuild_honours_constraints(hicf):
    _, data, map = hicf
    rows = map.rows(0)
    map = apply_edit(map, edits.remove(map, rows[10:11]))
    map = apply_edit(map, edits.split(map, 0, map.placements.middle[rows[100]]))
    rebuilt = assemble_library([data], previous=map)
    group = rebuilt.placements.group
    assert group[rows[10]] == UNPLACED and group[rows[90]] != group[rows[110]]
    assert len(rebuilt.groups) == len(map.groups)


def test_adding_clones_keeps_existing_placements(hicf):
    directory, data, _ = hicf
    old, new = select_clones(data, np.arange(800)), select_clones(data, np.arange(800, len(data)))
    map = assemble_library([old])
    map = apply_edit(map, edits.rename(map, 1, "mine"))
    map = apply_edit(map, edits.move(map, map.rows(0)[20:21], 7))
    request = BuildRequest({"files": [new]}, CloneSettings(), map, [old])
    grown = build_map(METHOD.get_recipe("add"), request, Job(1))
    for key, rows in map.get_rows_by_group().items():
        assert (grown.placements.group[rows] == key).all()
        assert np.ptp(grown.placements.start[rows] - map.placements.start[rows]) < 1e-6
    metrics = evaluate(grown, directory)
    assert grown.groups[1].name == "mine" and metrics["placed"] > 0.98 and not metrics["misjoins"]


def test_marker_hits_are_evidence_and_a_track(tmp_path):
    (data,) = simulate_library(
        "agarose",
        tmp_path,
        genome_mb=8,
        coverage=5,
        missed=0.12,
        chimeric=0,
        contaminated=0,
        **IDEAL_AGAROSE,
    )
    start, end, _ = read_true_positions(tmp_path)
    sites = np.unique((start + end) // 2 // 30_000 * 30_000)
    clone, site = np.nonzero((start[:, None] < sites) & (sites < end[:, None]))
    hits = CloneMarkerHits(data.names[clone], np.strings.add("m", site.astype(data.names.dtype)))
    datasets = [data, CloneAnnotations(name="hits", names=np.unique(hits.clone), hits=hits)]
    unmarked, marked = assemble_library([data]), assemble_library(datasets)
    assert (
        len(marked.groups) < 0.8 * len(unmarked.groups) and not evaluate(marked, tmp_path)["breaks"]
    )
    labels = (
        METHOD.create_analyzer(marked, datasets).compute_group_scores(marked, 0).tracks[-1].value
    )
    assert abs(spearmanr([int(name[1:]) for name in labels], range(len(labels)))[0]) > 0.95


@pytest.mark.parametrize("count", [1, 2, 3, 12])
@pytest.mark.parametrize("related", [True, False])
def test_tiny_library(hicf, count, related):
    _, data, map = hicf
    subset = select_clones(
        data, map.rows(0)[20 : 20 + count] if related else map.rows(0)[::25][:count]
    )
    small = assemble_library([subset])
    assert len(small.groups) == (related and count > 1)
    analyzer = METHOD.create_analyzer(small, [subset])
    assert analyzer.compute_threshold_profile(small, Job()).predict_outcome(
        small.threshold
    ).groups == len(small.groups)
    assert analyzer.build_charts(small, Job()) and analyzer.build_tables(small, Job())
    assert all(doubt.chance > 0 for doubt in analyzer.find_doubts(small, Job()))


def test_the_real_rice_project_is_rebuilt(real_data):
    imported = read_files([real_data / "clones/biofpc.fpc"], METHOD.readers)
    rebuilt, original = assemble_library(imported.datasets).placements, imported.maps[0].placements
    assert (rebuilt.group != UNPLACED).sum() >= 340 and rebuilt.group.max() < 11
    placed = (rebuilt.group != UNPLACED) & (original.group != UNPLACED)
    # FPC's ctg6 depends on a well that holds two clones.
    placed &= original.group != next(
        k for k, g in imported.maps[0].groups.items() if g.name == "ctg6"
    )
    compared = 0
    for rebuilt_group, original_group in set(
        zip(rebuilt.group[placed], original.group[placed], strict=True)
    ):
        if (
            shared := (rebuilt.group == rebuilt_group) & (original.group == original_group)
        ).sum() >= 10:
            assert abs(spearmanr(rebuilt.middle[shared], original.middle[shared])[0]) >= 0.9
            compared += shared.sum()
    assert compared > 280


def test_a_project_without_bands_is_shown_but_not_rebuilt(real_data):
    imported = read_files([real_data / "clones/ctgdemo.fpc"], METHOD.readers)
    (map,) = imported.maps
    assert (
        METHOD.create_analyzer(map, imported.datasets).compute_group_scores(map, 0).tracks[0].label
        == "Markers"
    )
    with pytest.raises(WorkbenchError, match="no bands"):
        assemble_library(imported.datasets)


def test_deep_pileup_does_not_affect_other_contigs(hicf, tmp_path):
    directory, data, _ = hicf
    changes = {"genome_mb": 0.27, "chromosomes": 1, "coverage": 300, "vector_bands": 0}
    (pileup,) = simulate_library("hicf", tmp_path, seed=2, **changes)
    map = assemble_library([data, replace(pileup, names="x" + pileup.names)])
    nuclear, pileup_groups = np.split(map.placements.group, [len(data)])
    assert np.mean(pileup_groups != UNPLACED) > 0.9 and set(nuclear) & set(pileup_groups) == {
        UNPLACED
    }
    metrics = evaluate(map, directory)
    assert metrics["contigs"] <= 4 and metrics["breaks"] == 0


def test_assembly_is_robust_to_an_outlier_band(hicf):
    directory, data, map = hicf
    bands = data.bands.copy()
    bands[data.offsets[1] - 1] = 99_999_999
    metrics = evaluate(assemble_library([replace(data, bands=bands)]), directory)
    assert metrics["contigs"] == len(map.groups) and metrics["placed"] > 0.99


def test_bacs_among_fosmids_are_not_flagged_as_mixed_wells(tmp_path):
    bases = np.frombuffer(b"ACGT", np.uint8)[np.random.default_rng(0).integers(0, 4, 3_000_000)]
    (genome := tmp_path / "genome.fa").write_bytes(b">1\n" + bases.tobytes() + b"\n")
    flawless = {"genome": str(genome), "chimeric": 0, "contaminated": 0, "failed": 0}
    (bacs,) = simulate_library("hicf", tmp_path / "b", coverage=8, **flawless)
    (fosmids,) = simulate_library(
        "hicf", tmp_path / "f", 2, coverage=4, insert_kb=40, insert_sd_kb=5, **flawless
    )
    map = assemble_library([bacs, replace(fosmids, names="f" + fosmids.names)])
    metrics = evaluate(map, tmp_path / "b")
    assert len(fosmids) > len(bacs) and metrics["contigs"] <= 2 and metrics["placed"] > 0.98


@pytest.mark.parametrize("factor", [0.1, 10])
def test_plate_in_another_unit_is_excluded(hicf, factor):
    directory, data, _ = hicf
    bands = data.bands.copy()
    bands[: data.offsets[200]] *= factor
    map = assemble_library([replace(data, bands=bands)])
    flaws = map.placements.flaw
    assert set(flaws[:200].tolist()) == {"off scale", "failed"} and "off scale" not in flaws[200:]
    assert evaluate(map, directory)["breaks"] == 0


def test_cross_contaminated_wells_do_not_support_joins(tmp_path, monkeypatch):
    flaws = {"contaminated": 0.15, "chimeric": 0, "failed": 0.33}
    (data,) = simulate_library("hicf", tmp_path, genome_mb=20, chromosomes=2, **flaws)
    misjoins = evaluate(assemble_library([data]), tmp_path)["misjoins"]
    monkeypatch.setattr(FittedBandLibrary, "find_suspects", lambda _: ())
    assert misjoins <= 1 and evaluate(assemble_library([data]), tmp_path)["misjoins"] > 3
