"""Whole assemblies of small genomes, compared with the truth."""

from dataclasses import replace

import numpy as np
import pytest

from tests.methods.optical.assembly.factories import (
    assemble_molecules,
    compute_metrics,
    insert_duplication,
    make_genome,
    simulate_sample,
)
from workbench.compute.jobs import Job
from workbench.core.errors import Cancelled, WorkbenchError
from workbench.maps import edits
from workbench.maps.model import UNPLACED
from workbench.maps.patches import apply_patch
from workbench.methods.optical.assembly.reference_alignment import align_to_reference
from workbench.methods.optical.curation.curated_assembly import CuratedAssembly
from workbench.methods.optical.datasets import ReferenceMaps
from workbench.methods.optical.io.bnx import read_bnx
from workbench.methods.optical.io.cmap import read_cmap
from workbench.methods.optical.io.fragments import read_rmaps
from workbench.methods.optical.settings import OpticalAssemblySettings
from workbench.methods.optical.simulation.designs import SIMULATIONS
from workbench.methods.optical.simulation.experiments import run_experiment


def align_to_truth(map, molecules, truth):
    assembly = CuratedAssembly(map, [molecules])
    contigs = assembly.get_contigs(map, Job(1))
    return contigs, align_to_reference(truth, contigs, assembly.noise, Job(1))


def test_chimeras_and_duplication_give_accurate_consensus():
    truth = insert_duplication(make_genome(1.5, 1.5), (0, 6e5), (1, 8e5), 120e3)
    experiment = simulate_sample(truth, depth=50, chimeric=0.1)
    map = assemble_molecules(experiment.molecules)
    metrics = compute_metrics(map, experiment)
    assert (metrics["contigs"], metrics["misjoins"], metrics["breaks"]) == (2, 0, 0)
    assert metrics["placed"] > 0.97
    contigs, aligned = align_to_truth(map, experiment.molecules, truth)
    assert len(aligned) == 2
    assert aligned.matched.sum() > 0.99 * len(contigs.positions)
    actual, expected = (
        np.abs(np.diff(positions)) for positions in aligned.compute_pair_positions(contigs, truth)
    )
    assert np.median(np.abs(actual / expected - 1)) < 0.01
    assert contigs.coverage[[0, -1]].min() >= 4
    assert 0.85 < np.median(contigs.occurrence / contigs.coverage) < 0.95
    assert 150 < np.median(contigs.spread) < 350


def test_rmaps_assemble():
    design = replace(SIMULATIONS["rmap-assembly"], genome_mb=3, chromosomes=1, molecules=500)
    experiment = run_experiment(design, seed=1)
    metrics = compute_metrics(assemble_molecules(experiment.molecules), experiment)
    assert (metrics["contigs"], metrics["misjoins"]) == (1, 0)
    assert metrics["placed"] > 0.9


def test_contigs_end_at_a_repeat_that_no_molecule_spans():
    truth = insert_duplication(make_genome(2.2, 2.2, seed=3), (0, 9e5), (1, 6e5), 600e3)
    molecules = simulate_sample(truth, depth=35, seed=3).molecules
    contigs, _ = align_to_truth(assemble_molecules(molecules), molecules, truth)
    # A contig through the repeat would contain its 600 kb and both flanks.
    assert len(contigs) >= 4
    assert contigs.lengths.max() < 1.7e6


def test_a_circle_closes_and_opens_again_when_it_is_split():
    experiment = simulate_sample(make_genome(1.5), circular=True)
    map = assemble_molecules(experiment.molecules)
    (group,) = map.groups.values()
    assert group.circular
    assert group.length == pytest.approx(1.5e6, rel=0.005)
    assembly = CuratedAssembly(map, [experiment.molecules])
    closed = assembly.get_consensus(map, 0).contig
    opened = apply_patch(map, edits.split(map, 0, 7e5).patch)[0]
    consensus = assembly.get_consensus(opened, 0)
    assert not consensus.contig.circular[0]
    assert len(consensus.contig.positions) > len(closed.positions)
    assert len(consensus.rows) > 0.97 * len(opened.rows(0))


def test_contig_extends_through_sequence_absent_from_reference():
    truth = make_genome(2.4)
    sites, experiment = truth.get_sites(0), simulate_sample(truth)
    reference = ReferenceMaps.from_sites(
        [np.append(sites[sites < 8e5], sites[sites > 16e5] - 8e5)], [16e5]
    )
    map = assemble_molecules(experiment.molecules, reference)
    assert compute_metrics(map, experiment)["contigs"] == 1
    assembly = CuratedAssembly(map, [experiment.molecules, reference])
    (variant,) = assembly.get_variants(map, Job(1)).variants
    assert variant.change == pytest.approx(8e5, rel=0.02)
    first, *_, last = assembly.result.rounds
    assert first.retained < last.retained
    assert first.n50_mb < last.n50_mb
    assert last.covered_mb == pytest.approx(1.6, abs=0.1)
    assert last.unaligned_share == pytest.approx(1 / 3, abs=0.03)


def test_cancelled_run_resumes_to_the_same_map(tmp_path):
    molecules, project = simulate_sample(make_genome(1.5)).molecules, tmp_path / "run.cwb"
    job = Job(1, lambda progress: progress.stage.startswith("Round 3") and job.cancel())
    with pytest.raises(Cancelled):
        assemble_molecules(molecules, job=job, project_path=project)
    stages = []
    resumed = assemble_molecules(
        molecules, job=Job(2, lambda progress: stages.append(progress.stage)), project_path=project
    )
    assert stages[0].startswith("Round 3")
    assert not list(tmp_path.iterdir())
    uninterrupted = assemble_molecules(molecules)
    np.testing.assert_equal(resumed.placements.to_columns(), uninterrupted.placements.to_columns())


def test_stale_or_corrupt_checkpoint_is_ignored(tmp_path):
    molecules, project = simulate_sample(make_genome(0.8)).molecules, tmp_path / "run.cwb"
    job = Job(1, lambda progress: progress.stage.startswith("Round 2") and job.cancel())
    with pytest.raises(Cancelled):
        assemble_molecules(molecules, job=job, project_path=project)
    (saved,) = tmp_path.iterdir()
    intact = saved.read_bytes()
    for data, settings in ((intact, OpticalAssemblySettings(end_depth=5)), (intact[:999], None)):
        saved.write_bytes(data)
        map = assemble_molecules(molecules, settings=settings, project_path=project)
        assert not any("earlier run" in note for note in map.provenance.notes)


def test_a_rebuild_keeps_a_split_and_a_removal():
    molecules = simulate_sample(make_genome(1.5)).molecules
    map = assemble_molecules(molecules)
    removed = map.names(map.rows(0)[:1])
    map = apply_patch(map, edits.remove(map, map.rows(0)[:1]).patch)[0]
    map = apply_patch(map, edits.split(map, 0, 7e5).patch)[0]
    rebuilt = assemble_molecules(molecules, previous=map)
    assert rebuilt.placements.group[rebuilt.rows_named(removed)] == UNPLACED
    lengths = CuratedAssembly(rebuilt, [molecules]).get_contigs(rebuilt, Job(1)).lengths
    assert len(lengths) == 2
    assert lengths.min() > 6e5


@pytest.mark.parametrize(("count", "cause"), [(3, "needs 5 molecules"), (40, "agree on a contig")])
def test_too_few_molecules_raise_an_error(count, cause):
    with pytest.raises(WorkbenchError, match=cause):
        assemble_molecules(simulate_sample(make_genome(200), molecules=count).molecules)


def test_real_molecules_give_the_vendors_consensus(real_data):
    molecules = read_bnx(real_data / "optical" / "ecoli_molecules.bnx")
    vendor = read_cmap(real_data / "optical" / "ecoli_consensus.cmap")
    contigs, alignments = align_to_truth(assemble_molecules(molecules), molecules, vendor)
    pairs = alignments.pairs
    matched = vendor.offsets[alignments.target].repeat(alignments.matched) + pairs.target_site
    assert pairs.target_sites[np.unique(matched, return_index=True)[1]].sum() > 0.9 * 532
    assert alignments.matched.sum() > 0.9 * len(contigs.positions)


def test_rmaps_that_break_at_fragile_sites_give_the_whole_genome_in_one_contig(real_data):
    names = "ecoli_k12_rmaps.valouev", "ecoli_k12_reference.valouev"
    molecules, truth = (read_rmaps(real_data / "optical" / name) for name in names)
    circle = truth.replace(circular=np.array([True]))
    contigs, alignments = align_to_truth(assemble_molecules(molecules), molecules, circle)
    assert len(contigs) == len(alignments) == 1
    assert alignments.target_end - alignments.target_start == pytest.approx(truth.lengths, rel=0.01)
