"""Clone-end positions on a reference, and marker hits, as named evidence for joins."""

from dataclasses import replace

import numpy as np
import pytest

from tests.methods.clones.libraries import assemble_library, read_true_positions, simulate_library
from workbench import api
from workbench.core.datasets import to_text_array
from workbench.methods.clones.datasets import CloneMarkerHits
from workbench.methods.clones.plugin import METHOD
from workbench.services.import_files import read_files


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    directory = tmp_path_factory.mktemp("library")
    changes = {"genome_mb": 25, "coverage": 6, "missed": 0.12, "chimeric": 0, "contaminated": 0}
    (fingerprints,) = simulate_library("agarose", directory, **changes)
    return directory, fingerprints, assemble_library([fingerprints])


def write_end_positions(directory, names, misplaced_fraction):
    """Write half of the ends, some of them at random positions."""
    rng, lines = np.random.default_rng(1), ["Clone end;Chromosome;Position (bp)"]
    for suffix, loci in zip(("_T7", ".R"), read_true_positions(directory)[:2], strict=True):
        loci = np.where(rng.random(len(loci)) < misplaced_fraction, rng.permutation(loci), loci)
        lines += [
            f"{names[clone]}{suffix};chr{loci[clone] // 1e10:.0f};{loci[clone] % 1e10:.0f}"
            for clone in np.flatnonzero(rng.random(len(loci)) < 0.5)
        ]
    (path := directory / "ends.csv").write_text("\n".join(lines))
    return path


def test_end_positions_make_joins_and_survive_saving(library):
    directory, fingerprints, plain = library
    path = write_end_positions(directory, fingerprints.names, 0.1)
    with api.Project(directory / "ends.cwb", create=True) as project:
        map = api.build(project, "clones assemble", fingerprints, path)
    assert len(map.groups) < 0.9 * len(plain.groups)
    assert api.evaluate(map, directory)["misjoins"] == 0
    saved = api.Project(directory / "ends.cwb", read_only=True)
    assert any("Mb on chr" in doubt.why for doubt in api.doubts(saved, saved.map()))


def test_random_end_positions_cause_no_misjoin(library):
    directory, fingerprints, plain = library
    path = write_end_positions(directory, fingerprints.names, 1)
    map = assemble_library([fingerprints, *read_files([path], METHOD.readers).datasets])
    assert api.evaluate(map, directory)["misjoins"] == 0
    assert len(map.groups) < 1.15 * len(plain.groups)


def test_a_proposed_join_names_its_marker(library, tmp_path):
    _, fingerprints, plain = library
    with api.Project(tmp_path / "p.cwb", create=True) as project:
        (map,) = project.add([fingerprints], [plain])
        join = max((d for d in api.doubts(project, map) if d.join), key=lambda d: d.chance)
    clones = map.items[map.placements.item[join.rows]]
    hits = CloneMarkerHits(clones, to_text_array(["RM7"] * len(clones)))
    doubts = METHOD.create_analyzer(map, [replace(fingerprints, hits=hits)]).find_doubts(
        map, api.Job()
    )
    assert "hit by RM7" not in join.why and any("hit by RM7" in doubt.why for doubt in doubts)


def test_a_position_beyond_any_chromosome_is_refused(tmp_path):
    (path := tmp_path / "ends.tsv").write_text("clone\tchr\tbp\nb1\t1\t500\nb2\t1\t-3\n")
    with pytest.raises(api.InputError, match=r"line 3: the position '-3'"):
        read_files([path], METHOD.readers)
