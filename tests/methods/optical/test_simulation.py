from dataclasses import replace

import numpy as np
import pytest

from tests.methods.optical.factories import (
    LABEL_NOISE,
    SMALL_LABEL,
    create_spaced_reference,
    get_truth_columns,
)
from workbench.core.errors import WorkbenchError
from workbench.methods.optical.aligner.aligner import Aligner
from workbench.methods.optical.datasets import SiteMaps, compute_fragment_sizes
from workbench.methods.optical.noise.imaging import simulate_imaging
from workbench.methods.optical.noise.model import OpticalNoiseModel
from workbench.methods.optical.simulation.experiments import run_experiment
from workbench.services.simulate import simulate

NOISE_FREE = OpticalNoiseModel(10, 1, 0, 0, 0, 0, 1, 0, 0.001, 60)
EVENLY_SPACED = SiteMaps.from_sites([np.arange(1, 40) * 1e4] * 1000, np.full(1000, 4e5))


def simulate_noise(maps=EVENLY_SPACED, half_lost_kb=0, **changes):
    return simulate_imaging(
        maps, replace(NOISE_FREE, **changes), np.random.default_rng(0), half_lost_kb
    )


def test_each_kind_of_noise_has_its_stated_size():
    np.testing.assert_allclose(simulate_noise().positions, EVENLY_SPACED.positions)
    assert simulate_noise(detected=0.75).site_counts.mean() == pytest.approx(0.75 * 39, rel=0.01)
    assert simulate_noise(false_per_100kb=1).site_counts.mean() == pytest.approx(43, rel=0.01)
    assert compute_fragment_sizes(simulate_noise(sizing_sd=0.2)).std() == pytest.approx(
        200 * 10**0.5, rel=0.02
    )
    assert simulate_noise(stretch_sd=0.03).lengths.std() == pytest.approx(12_000, rel=0.1)
    assert simulate_noise(half_lost_kb=10).lengths.mean() == pytest.approx(2e5, rel=0.02)
    close = SiteMaps.from_sites([[5000, 5600, 9000]], [12_000])
    assert simulate_noise(close, resolution_kb=1).positions == pytest.approx([5300, 9000])


@pytest.mark.parametrize(
    "changes",
    [
        {"circular": True},
        {"variants": 6, "inversions": 4, "translocations": 1, "heterozygous": 0.5},
    ],
)
def test_unflawed_molecules_align_at_their_true_positions(changes):
    simulation = run_experiment(
        replace(SMALL_LABEL, molecules=500, duplicated=0, **changes), seed=1
    )
    _, group, start, end, strand, flaw = get_truth_columns(simulation)
    reference = simulation.reference.replace(circular=np.full(2, "circular" in changes))
    alignments = Aligner(reference, LABEL_NOISE).align_queries(simulation.molecules)
    alignments = alignments.select_rows(alignments.is_best & (flaw[alignments.query] == "-"))
    middle, query = (alignments.target_start + alignments.target_end) / 2, alignments.query
    is_correct = (
        (group[query].astype(int) == alignments.target + 1)
        & (start[query] < middle)
        & (middle < end[query])
    )
    assert np.mean(is_correct & ((strand[query] == "+") == (alignments.strand > 0))) > 0.99
    assert ("rearranged" in flaw) == ("inversions" in changes)
    assert (end > reference.lengths[0]).any() == ("circular" in changes)


def test_molecules_over_a_gap_of_a_given_reference_are_marked():
    gaps = np.array([[0, 1_000_000, 1_200_000]])
    reference = create_spaced_reference(np.random.default_rng(0), gaps=gaps)
    simulation = run_experiment(replace(SMALL_LABEL, molecules=200, foreign=0), 1, reference)
    _, _, start, end, _, flaw = get_truth_columns(simulation)
    np.testing.assert_array_equal(flaw == "gap", (start < 1.2e6) & (end > 1e6))


def test_a_seed_gives_the_same_files(tmp_path):
    changes = {"genome_mb": 8.0, "molecules": 50, "variants": 4}
    for directory, seed in (("a", 1), ("b", 1), ("c", 2)):
        simulate("label-assembly", tmp_path / directory, changes, seed)
    a, b, c = ((tmp_path / directory / "molecules.bnx").read_bytes() for directory in "abc")
    assert a == b != c
    assert len((tmp_path / "a" / "variants.tsv").read_text().splitlines()) == 5


@pytest.mark.parametrize(
    "changes", [{"gains": 20}, {"translocations": 2}, {"mean_kb": 20}, {"chimeric": 0.95}]
)
def test_an_impossible_design_is_refused(changes):
    with pytest.raises(WorkbenchError):
        run_experiment(replace(SMALL_LABEL, **changes), seed=1)
