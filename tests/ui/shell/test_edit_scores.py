"""The score change that the window reports for an edit, compared with rescoring the whole map."""

import numpy as np
import pytest

from tests.factories import create_random_edit
from workbench.compute.jobs import Job
from workbench.maps import edits
from workbench.maps.analyzer import MapAnalyzer
from workbench.maps.changed_regions import find_changed_regions
from workbench.maps.history import History
from workbench.methods.clone_assembly.review import analyzer as contig_analyzer
from workbench.project.project import Project


@pytest.fixture
def project(project_path):
    return Project(project_path, read_only=True)


def test_flip_changes_no_region_and_split_only_nearby_rows(project):
    map = project.map()
    rows = map.rows(0)
    assert find_changed_regions(map, History(map).apply_edit(edits.flip(map, 0)).map, 5) == ([], [])
    split = History(map).apply_edit(edits.split(map, 0, map.placements.middle[rows[50]])).map
    before, after = find_changed_regions(map, split, 5)
    assert [region.tolist() for region in before] == [rows[44:56].tolist()]
    assert [region.tolist() for region in after] == [rows[44:50].tolist(), rows[50:56].tolist()]


def test_local_score_change_matches_full_rescoring(project, monkeypatch):
    # Well under the length of a contig.
    monkeypatch.setattr(contig_analyzer, "EDIT_CONTEXT_CLONES", 30)
    rng, map = np.random.default_rng(1), project.map()
    analyzer, pairs = project.get_analyzer(map), []
    for _ in range(40):
        new = History(map).apply_edit(create_random_edit(map, rng)).map
        full = MapAnalyzer.compute_score_change(analyzer, map, new, Job(1))
        pairs.append((analyzer.compute_score_change(map, new, Job(1)), full))
    local, full = np.transpose(pairs)
    assert np.count_nonzero(np.abs(full) > 10) > 10
    np.testing.assert_allclose(local, full, rtol=0.02, atol=2)
