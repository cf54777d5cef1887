"""The align recipe end to end: its analyzer, edits and exports."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from tests.methods.optical.factories import (
    SMALL_LABEL,
    SMALL_RMAP,
    align_molecules,
    get_truth_columns,
)
from workbench.cli.main import root_command
from workbench.compute.jobs import Job
from workbench.core.errors import WorkbenchError
from workbench.maps import edits
from workbench.maps.doubts import Decision, decide
from workbench.maps.model import UNPLACED
from workbench.maps.rebuilds import replace_layout
from workbench.maps.tables import count_items
from workbench.methods.optical.datasets import Molecules
from workbench.methods.optical.io.alignment_writers import write_filtered_bnx
from workbench.methods.optical.io.bnx import read_bnx, write_bnx
from workbench.methods.optical.noise.imaging import extract_regions
from workbench.methods.optical.review.alignment.tables import find_informative_unaligned
from workbench.methods.optical.significance import shuffling
from workbench.methods.optical.simulation.experiments import run_experiment
from workbench.services.export_map import export
from workbench.services.import_files import read_files

pytestmark = pytest.mark.usefixtures("small_null")


@pytest.fixture
def small_null(monkeypatch):
    monkeypatch.setattr(shuffling, "CELL_BUDGET", 0)


def run_command(*arguments, status=0):
    result = CliRunner().invoke(root_command, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def read_rows(path):
    return list(csv.reader(path.read_text().splitlines(), delimiter="\t"))


def test_simulate_align_and_evaluate_on_the_command_line(tmp_path):
    data, project_path = tmp_path / "data", tmp_path / "p.cwb"
    run_command("simulate", "rmap", data, "genome_mb=10", "molecules=400")
    output = run_command(
        "optical",
        "align",
        data / "molecules.bnx",
        "--reference",
        data / "reference.cmap",
        "-o",
        project_path,
    )
    metrics = json.loads(run_command("evaluate", project_path, data, "--json"))
    assert "of 400 molecules in 4 contigs" in output
    assert metrics["recall"] > 0.95
    assert metrics["wrong"] < 0.006
    assert metrics["foreign_accepted"] < 0.06
    run_command("export", project_path, tmp_path / "p.tsv")
    assert (
        json.loads(run_command("evaluate", tmp_path / "p.tsv", data, "--method=optical", "--json"))
        == metrics
    )


def test_a_fasta_reference_is_digested_with_the_molecules_enzyme(tmp_path):
    rng = np.random.default_rng(0)
    (tmp_path / "g.fa").write_bytes(
        b">chrA\n" + rng.choice(np.frombuffer(b"ACGT", np.uint8), 10**6).tobytes()
    )
    reference = read_files([tmp_path / "g.fa"], format="digest", options={"enzyme": "DLE-1"})
    simulation = run_experiment(
        replace(SMALL_LABEL, molecules=60, foreign=0), 1, reference.datasets[0]
    )
    write_bnx(tmp_path / "m.bnx", simulation.molecules)
    command = "optical", "align", tmp_path / "m.bnx", "--reference", tmp_path / "g.fa", "-o"
    assert "60 of 60 molecules" in run_command(*command, tmp_path / "p.cwb")
    output = run_command(*command, tmp_path / "q.cwb", "--enzyme", "BamHI")
    assert "Too little aligned" in output
    assert "enzyme is CTTAAG" in output


@pytest.mark.parametrize(
    ("settings", "min_recall"),
    [
        ({"significance": "direct"}, 0.95),
        ({"significance": "constant"}, 0.9),
        ({"score": "soma-like", "ends": "whole"}, 0.6),
        ({"score": "soma-like", "significance": "constant"}, 0.45),
        ({"detected": 0.6, "scale": 1.01}, 0.9),
    ],
)
def test_alternative_scores_and_rules_place_molecules_correctly(settings, min_recall):
    simulation = run_experiment(replace(SMALL_RMAP, molecules=200), seed=1)
    placements = align_molecules(simulation.molecules, simulation.reference, **settings).placements
    _, group, start, end, _, flaw = get_truth_columns(simulation)
    placed, middle = placements.group[:200] != UNPLACED, placements.middle[:200]
    is_correct = (
        placed
        & (placements.group[:200] + 1 == group.astype(int))
        & (start < middle)
        & (middle < end)
    )
    assert is_correct[flaw == "-"].mean() > min_recall
    assert np.sum(placed & ~is_correct) <= 1


def test_filter_rejects_molecules_and_low_snr_labels(sample, tmp_path):
    molecules = sample.molecules.select_maps(np.arange(100))
    snr = np.where(np.arange(len(molecules.positions)) % 20, 9, 2).astype(np.float32)
    molecules = molecules.replace(label_snr=snr, snr=np.arange(100, dtype=np.float32))
    map = align_molecules(
        molecules, sample.reference, least_kb=150, least_snr=10, least_label_snr=3
    )
    kept = (molecules.lengths >= 150e3) & (molecules.snr >= 10)
    assert set(map.placements.flaw[:100][~kept]) == {"short", "faint"}
    assert (map.placements.group[:100][~kept] == UNPLACED).all()
    write_filtered_bnx(tmp_path / "a.bnx", map, [molecules, sample.reference], Job())
    written = read_bnx(tmp_path / "a.bnx")
    assert written.names.tolist() == molecules.names[kept].tolist()
    assert written.label_snr.min() == 9


def test_unalignable_input_raises_an_error(sample):
    with pytest.raises(WorkbenchError, match="No molecule passes"):
        align_molecules(sample.molecules, sample.reference, least_kb=1e5)
    with pytest.raises(WorkbenchError, match="No molecule has the 3 sites"):
        align_molecules(Molecules.from_sites([[10.0], []], [99, 99]), sample.reference)


def test_single_molecule_aligns_to_a_tiny_reference(sample):
    region = extract_regions(sample.reference, np.zeros(1, int), np.array([1e5]), np.array([2e5]))
    assert count_items(align_molecules(region, sample.reference))["placed"] == 1
    assert count_items(align_molecules(region, region))["placed"] == 1


def test_simulated_gain_and_loss_are_the_only_segments(project, sample):
    coverage = project.get_analyzer(project.map()).get_coverage(project.map())
    assert len(coverage.segments.group) == 2
    for index, variant in enumerate(sample.variants):
        group, start, end, copies, *_ = (column[index] for column in coverage.segments)
        assert group == variant.group
        assert (start, end) == pytest.approx((variant.place, variant.end), abs=2.5e5)
        assert copies == pytest.approx(4 if variant.change > 0 else 0, abs=0.8)


def test_informative_molecules_that_did_not_align_are_the_foreign_ones(project, sample):
    items, _ = find_informative_unaligned(
        project.get_analyzer(project.map()).context, project.map()
    )
    foreign = get_truth_columns(sample)[5] == "foreign"
    assert foreign[items].mean() > 0.9
    assert len(items) > 0.8 * foreign.sum()


def test_chimeras_are_listed_with_both_pieces(project, sample):
    table = project.get_analyzer(project.map()).build_tables(project.map(), Job())[
        "Molecules aligned in pieces"
    ]
    names, *_, flaw = get_truth_columns(sample)
    assert np.isin(names[flaw == "chimeric"], table["name"].tolist()).mean() > 0.65


def test_chosen_placement_is_exported_and_survives_a_rebuild(project, sample, tmp_path):
    map = project.map()
    analyzer = project.get_analyzer(map)
    doubt = max(analyzer.find_doubts(map, Job()), key=lambda candidate: candidate.chance)
    current_row, alternative_row = doubt.rows
    assert doubt.chance > 0.4
    map = project.edit(map, decide(map, doubt, Decision.ACCEPTED))
    active_rows = analyzer.context.find_active_rows(map)
    assert alternative_row in active_rows
    assert current_row not in active_rows
    export(project, map, tmp_path / "a.bed")
    (line,) = [line for line in read_rows(tmp_path / "a.bed") if line[3] == doubt.names[0]]
    assert int(line[1]) == round(map.placements.start[alternative_row])
    rebuilt = align_molecules(sample.molecules, sample.reference, previous=map)
    (row,) = rebuilt.rows_named(doubt.names)
    assert rebuilt.placements.start[row] == map.placements.start[alternative_row]


def test_threshold_change_keeps_curation_and_can_be_undone(project, sample):
    map = first = project.map()
    analyzer, count = project.get_analyzer(map), len(map.items)
    neg_log10_p = analyzer.context.neg_log10_p[:count]
    best, worst = np.argmax(neg_log10_p), np.flatnonzero((neg_log10_p > 0) & (neg_log10_p < 1))[:1]
    map = project.edit(map, edits.remove(map, [best]))
    map = project.edit(map, edits.restore(map, analyzer.find_best_places(map, worst)))
    map = project.edit(
        map, replace_layout(map, analyzer.rebuild_at_threshold(map, 8, Job()), "stricter")
    )
    expected = neg_log10_p >= 8
    expected[best], expected[worst] = False, True
    np.testing.assert_array_equal(map.placements.group[:count] != UNPLACED, expected)
    assert analyzer.compute_threshold_profile(first, Job()).predict_outcome(8).singletons == np.sum(
        neg_log10_p < 8
    )
    rebuilt = align_molecules(sample.molecules, sample.reference, previous=map).placements.group
    assert rebuilt[best] == UNPLACED != rebuilt[worst[0]]
    for _ in range(3):
        map = project.undo(map)
    np.testing.assert_array_equal(map.placements.group, first.placements.group)


def test_runs_with_the_same_ids_are_distinguished(sample):
    first, other = sample.molecules, run_experiment(SMALL_LABEL, seed=4).molecules
    assert first.names.tolist() == other.names.tolist()
    assert not other.has_same_items(first)
    assert first.select_maps(np.arange(0, len(first), 3)).has_same_items(first)


def test_exported_tracks_are_consistent(project, tmp_path):
    map = project.map()
    for format, name in (
        ("bed", "a.bed"),
        ("depth", "a.bedgraph"),
        ("copy-number", "b.bedgraph"),
        ("segments", "b.bed"),
    ):
        export(project, map, tmp_path / name, format)
    molecules, depths = read_rows(tmp_path / "a.bed"), read_rows(tmp_path / "a.bedgraph")
    covered = sum(int(line[2]) - int(line[1]) for line in molecules)
    assert sum((int(end) - int(start)) * int(depth) for _, start, end, depth in depths) == covered
    copies = [float(line[3]) for line in read_rows(tmp_path / "b.bedgraph")]
    assert np.median(copies) == pytest.approx(2, abs=0.2)
    assert sorted(line[3][:4] for line in read_rows(tmp_path / "b.bed")) == ["gain", "loss"]


def test_molecules_that_overlap_on_the_reference_are_linked(project):
    map = project.map()
    analyzer, placements = project.get_analyzer(map), map.placements
    item = next(
        row for row in map.rows(0)[200:] if row < len(map.items) and placements.score[row] > 60
    )
    links = analyzer.find_links(np.array([item]))
    assert len(links.second) > 10
    assert (np.abs(placements.middle[links.second] - placements.middle[item]) < 1e6).all()
    assert "align to each other with" in analyzer.explain_pair(item, links.second[0])


def test_the_real_molecules_align_to_their_consensus(real_data):
    files = [
        real_data / "optical" / name for name in ("ecoli_molecules.bnx", "ecoli_consensus.cmap")
    ]
    assert count_items(align_molecules(*read_files(files).datasets))["placed"] > 800
