import json

import numpy as np
import pytest
from click.testing import CliRunner

from workbench.cli.main import root_command
from workbench.core.errors import WorkbenchError
from workbench.methods.clones.io.formats import READERS
from workbench.services.import_files import read_files
from workbench.services.simulate import simulate
from workbench.simulation.metrics import compute_layout_metrics, evaluate_layout
from workbench.simulation.truth import NO_FLAW, ItemLocus, from_locus_table, read_truth, write_truth

SMALL = {"genome_mb": 3.0, "chromosomes": 2}


def run_cli(*arguments):
    return CliRunner().invoke(root_command, list(map(str, arguments)))


def simulate_with_truth(directory, name, seed=1, **changes):
    (data,) = read_files(simulate(name, directory, changes, seed), READERS).datasets
    return data, read_truth(directory / "truth.tsv")


def measure_shared_bands(data, truth, overlapping):
    """Return the mean fraction of a clone's bands shared with the next clone, or a distant one."""
    order = sorted(range(len(data)), key=lambda clone: truth[data.names[clone]][:2])
    lanes = [data.bands[data.get_lane_slice(clone)] for clone in order]
    others = lanes[1:] if overlapping else lanes[len(lanes) // 2 :]
    return np.mean([np.isin(a, b).mean() for a, b in zip(lanes, others, strict=False)])


@pytest.mark.parametrize(("name", "clones", "bands"), [("agarose", 277, 31), ("hicf", 277, 115)])
def test_simulation_has_requested_coverage_bands_and_flaws(tmp_path, name, clones, bands):
    data, truth = simulate_with_truth(tmp_path, name, **SMALL, failed=0.2)
    assert data.names.tolist() == list(truth) and len(data) == clones
    flaws = np.array([position.flaw for position in truth.values()])
    assert data.band_counts[flaws == NO_FLAW].mean() == pytest.approx(bands, rel=0.1)
    assert np.mean(flaws == "failed") == pytest.approx(0.2, abs=0.07)
    assert data.band_counts[flaws == "failed"].max() < 15


def test_seed_determines_output(tmp_path):
    files = [
        simulate("cosmid", tmp_path / str(index), SMALL, seed)[0].read_bytes()
        for index, seed in enumerate([1, 1, 2])
    ]
    assert files[0] == files[1] != files[2]


@pytest.mark.parametrize("digested", [False, True])
def test_clones_share_bands_where_the_truth_says_they_overlap(tmp_path, digested):
    changes = dict(SMALL)
    if digested:
        bases = np.random.default_rng(1).choice(list("ACGT"), 600_000)
        (tmp_path / "g.fa").write_text(">g\n" + "".join(bases) + "\n")
        changes = {"genome": str(tmp_path / "g.fa")}
    data, truth = simulate_with_truth(tmp_path / "set", "cosmid", **changes)
    assert (
        measure_shared_bands(data, truth, True)
        > 0.75
        > 0.35
        > measure_shared_bands(data, truth, False)
    )


def test_directory_with_other_files_is_not_overwritten(tmp_path):
    (tmp_path / "clones.bands").write_text("mine")
    with pytest.raises(WorkbenchError, match="holds other files"):
        simulate("cosmid", tmp_path, SMALL)
    assert (tmp_path / "clones.bands").read_text() == "mine"


def create_chromosome(name, count=20):
    return {
        f"{name}{n}": ItemLocus(name, 2000 * n, 2000 * n + 10_000, "+", NO_FLAW)
        for n in range(count)
    }


def create_layout(*contigs):
    return {
        name: ItemLocus(str(index), position, position + 5, "+", NO_FLAW)
        for index, names in enumerate(contigs)
        for position, name in enumerate(names)
    }


A, B = list(create_chromosome("a")), list(create_chromosome("b"))
TRUTH = create_chromosome("a") | create_chromosome("b")
PERFECT = {
    **{"contigs": 2, "placed": 1, "misjoins": 0, "strays": 0, "breaks": 0, "ng50_kb": 48},
    **{"order_error_kb": 0, "step_error_kb": 0},
}


@pytest.mark.parametrize(
    ("contigs", "changes"),
    [
        ([A, B[::-1]], {}),
        ([A + B], {"contigs": 1, "misjoins": 1, "breaks": 1}),
        ([A + B[:1], B[1:]], {"strays": 1}),
        ([A[:10], A[10:], B[:10]], {"contigs": 3, "placed": 0.75, "ng50_kb": 28}),
        ([A[10:] + A[:10], B], {"breaks": 1}),
        ([[A[1], A[0], *A[2:]], B], {"order_error_kb": 0.1, "step_error_kb": 0.21}),
    ],
    ids=["perfect", "misjoin", "stray", "pieces", "wrong order", "swap"],
)
def test_each_error_changes_its_own_metric(contigs, changes):
    assert compute_layout_metrics(TRUTH, create_layout(*contigs)) == PERFECT | changes


def test_flags_are_counted_by_true_flaw(tmp_path):
    flawed = TRUTH | {name: TRUTH[name]._replace(flaw="chimeric") for name in A[:2]}
    write_truth(tmp_path, ((name, *position) for name, position in flawed.items()))
    map = from_locus_table(create_layout(A, B), "clones")
    map = map.replace(placements=map.placements.replace_rows(np.array([0, 30]), flaw="chimeric"))
    metrics = evaluate_layout(map, tmp_path / "truth.tsv")
    assert (metrics["chimeric_flagged"], metrics["sound_flagged"]) == (0.5, round(1 / 38, 4))


def test_the_commands_simulate_and_evaluate(tmp_path):
    assert "hicf-large" in run_cli("simulate").output
    assert "coverage=12" in run_cli("simulate", "hicf").output
    assert "not a valid float" in run_cli("simulate", "hicf", tmp_path, "coverage=x").output
    assert run_cli("simulate", "cosmid", tmp_path, "genome_mb=1", "coverage=10").exit_code == 0
    result = run_cli("evaluate", tmp_path / "truth.tsv", tmp_path, "--method", "clones", "--json")
    metrics = json.loads(result.output)
    assert (metrics["contigs"], metrics["breaks"], metrics["order_error_kb"]) == (1, 0, 0)


def test_the_command_plans(tmp_path):
    result = run_cli("plan", "--genome-mb", 4, "--json", "--table", tmp_path / "curves.tsv")
    assert json.loads(result.output)["clones"] == 500
    charts = {line.split("\t")[0] for line in (tmp_path / "curves.tsv").read_text().splitlines()}
    assert {"Progress", "Likelihood ratios", "Band density"} < charts
