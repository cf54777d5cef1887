"""Properties of real data that the simulator does not produce by default."""

from dataclasses import replace

import numpy as np
import pytest

from tests.methods.optical.factories import align_molecules
from workbench.compute.jobs import Job
from workbench.core.errors import WorkbenchError
from workbench.maps.tables import count_items
from workbench.methods.optical.datasets import (
    Molecules,
    ReferenceMaps,
    compute_fragment_sizes,
    concatenate_maps,
    convert_fragments_to_sites,
)
from workbench.methods.optical.plugin import ASSEMBLE, create_analyzer
from workbench.methods.optical.regions.tandem_arrays import find_tandem_arrays
from workbench.methods.optical.settings import OpticalAssemblySettings
from workbench.methods.optical.significance import shuffling
from workbench.methods.optical.simulation.designs import LABEL
from workbench.methods.optical.simulation.experiments import run_experiment
from workbench.plugins.interfaces import BuildRequest
from workbench.services.build_map import build_map

DESIGN = replace(LABEL, genome_mb=3, chromosomes=1, molecules=400, foreign=0, duplicated=0)
CLEAN = run_experiment(DESIGN, 1)
SITES = CLEAN.reference.get_sites(0)


@pytest.fixture(autouse=True)
def small_null(monkeypatch):
    monkeypatch.setattr(shuffling, "CELL_BUDGET", 0)


def assemble_molecules(molecules, *reference):
    request = BuildRequest(
        {"molecules": [molecules], "reference": reference}, OpticalAssemblySettings()
    )
    map = build_map(ASSEMBLE, request, Job(1))
    return map, create_analyzer(map, [molecules, *reference])


def simulate_tandem_array(unit_sites, unit_bp):
    """Simulate a genome with a tandem array from 1.2 to 1.9 Mb."""
    array = np.add.outer(np.arange(1.2e6, 1.9e6 - unit_bp, unit_bp), unit_sites).ravel()
    sites = np.concatenate([SITES[SITES < 1.198e6], array, SITES[SITES > 1.9e6]])
    return run_experiment(DESIGN, 2, ReferenceMaps.from_sites([sites], [3e6]))


def call_segments(molecules, reference):
    map = align_molecules(molecules, reference)
    return create_analyzer(map, [molecules, reference]).get_coverage(map).segments


def test_extremely_long_molecule_does_not_affect_assembly():
    outlier = Molecules.from_sites([np.linspace(1e6, 1e9, 40)], [2e9], names=["absurd"])
    map, analyzer = assemble_molecules(concatenate_maps([CLEAN.molecules, outlier]))
    assert (count_items(map)["groups"], analyzer.noise.spacing_kb) == (
        1,
        pytest.approx(6.8, abs=0.5),
    )
    assert count_items(map)["placed"] > 390


def test_assembly_without_seed_contigs_raises_an_error():
    sparse = Molecules.from_sites([np.arange(1, 6) * (1e4 + n) for n in range(9)], np.full(9, 1e5))
    with pytest.raises(WorkbenchError, match="molecules agree on a contig"):
        assemble_molecules(sparse)


def test_copies_of_one_molecule_make_no_contig():
    foreign = run_experiment(replace(DESIGN, molecules=1, foreign=1), 5).molecules
    map, _ = assemble_molecules(concatenate_maps([CLEAN.molecules, *[foreign] * 6]))
    assert count_items(map)["groups"] == 1
    assert map.placements.flaw[400:406].tolist() == ["", *["duplicate"] * 5]
    assert "Left out 5 exact duplicates of other molecules." in map.provenance.notes


def test_tandem_array_detection_has_no_false_positives():
    _, start, end = find_tandem_arrays(simulate_tandem_array([0, 3100, 9100], 14e3).reference)
    assert [*start, *end] == pytest.approx([1.2e6, 1.9e6], abs=3e4)
    assert not len(
        find_tandem_arrays(run_experiment(replace(LABEL, molecules=1), 1).reference).start
    )


def test_evenly_spaced_array_raises_no_threshold_and_gives_no_variant():
    simulation = simulate_tandem_array([0], 5500)
    map, analyzer = assemble_molecules(simulation.molecules, simulation.reference)
    assert analyzer.assembly.result.margins.max() < 10
    assert count_items(map)["placed"] > 280
    assert not analyzer.assembly.get_variants(map, Job(1)).variants


def test_tandem_array_gives_a_doubt_but_no_false_gain():
    simulation = simulate_tandem_array([0, 3100, 9100], 14e3)
    assert not len(call_segments(simulation.molecules, simulation.reference).group)
    map, analyzer = assemble_molecules(simulation.molecules, simulation.reference)
    assert "tandem array" in {doubt.kind for doubt in analyzer.find_doubts(map, Job(1))}


def test_duplicated_scaffolds_do_not_bias_the_baseline():
    copy = SITES[SITES < 1.2e6]
    segments = call_segments(
        CLEAN.molecules, ReferenceMaps.from_sites([SITES, copy, copy], [3e6, 1.2e6, 1.2e6])
    )
    assert (segments.copies < 2).all()


def test_unrelated_reference_is_reported_and_has_no_copy_number():
    unrelated = run_experiment(DESIGN, 9).reference
    map = align_molecules(CLEAN.molecules, unrelated)
    assert "do not match this reference" in map.provenance.notes[0]
    assert create_analyzer(map, [CLEAN.molecules, unrelated]).context.result.forecast is None


def test_locally_compressed_molecules_give_few_false_deletions():
    """A caller that uses only the outlier rate reports seven."""
    reference, molecules, *_ = run_experiment(DESIGN, 2)
    rng = np.random.default_rng(0)
    sizes = compute_fragment_sizes(molecules)
    sizes -= 2000 * ((rng.random(len(sizes)) < 0.06) & (sizes > 4000))
    compressed = molecules.replace(**convert_fragments_to_sites(sizes, molecules.site_counts + 1))
    map, analyzer = assemble_molecules(compressed, reference)
    assert len(analyzer.assembly.get_variants(map, Job(1)).variants) <= 3
