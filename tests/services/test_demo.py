"""If a stored form has changed, run `workbench.services.demo.generator` to regenerate the demo."""

import pytest

from tests.methods.anchoring.factories import anchor_project, find_doubts, format_layout
from workbench.compute.jobs import Job
from workbench.methods.anchoring.settings import AnchorSettings
from workbench.project.project import Project
from workbench.services.demo.demo_project import ANCHORED_MAP_NAME, PRACTICE_MAP_NAME, build_demo


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    build_demo(path := tmp_path_factory.mktemp("demo") / "demo.cwb", Job())
    return Project(path, read_only=True)


def test_demo_has_every_method_and_is_labelled_as_simulated(demo):
    assert {map.method for map in demo.maps} == {
        "clones",
        "probes",
        "markers",
        "optical",
        "anchoring",
    }
    assert all(data.name.startswith("Simulated") for data in demo.datasets)
    assert all("simulated" in " ".join(map.provenance.notes) for map in demo.maps)


def test_every_stored_map_can_be_scored_and_has_its_injected_errors(demo):
    for map in demo.maps:
        assert len(demo.get_analyzer(map).get_group_scores(map, 0).rows) == len(map.rows(0))
    assert find_doubts(demo, demo.map(PRACTICE_MAP_NAME), "weak join")
    assert len(find_doubts(demo, demo.map(ANCHORED_MAP_NAME), "conflict")) == 3


def test_in_silico_fingerprints_agree_with_the_optical_map(demo):
    stored = demo.map(ANCHORED_MAP_NAME)
    settings = AnchorSettings(ladder=stored.provenance.settings["ladder"])
    assert (
        format_layout(anchor_project(demo, settings=settings)).keys()
        == format_layout(stored).keys()
    )
    zero_weights = dict.fromkeys(["Optical map", "Genetic map", "Cosmids by hybridization"], 0)
    clones = anchor_project(demo, weights=zero_weights, settings=settings)
    agreeing = total = 0
    for rows in clones.get_rows_by_group().values():
        stored_rows = stored.best_rows[clones.placements.item[rows]]
        steps = (
            stored.placements.middle[stored_rows[1:]] - stored.placements.middle[stored_rows[:-1]]
        )
        agreeing, total = agreeing + max((steps > 0).sum(), (steps < 0).sum()), total + len(steps)
    assert total > 60 and agreeing >= 0.95 * total
