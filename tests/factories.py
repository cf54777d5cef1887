"""A small synthetic map, and random edits of any map."""

import numpy as np

from workbench.core.datasets import to_text_array
from workbench.core.errors import EditError
from workbench.maps import edits
from workbench.maps.model import UNPLACED, Group, Map, Placements
from workbench.methods.clones.datasets import Fingerprints
from workbench.project.project import Project
from workbench.project.schema import encode_map


def create_toy_dataset(count=30):
    return Fingerprints(
        name="toy",
        names=to_text_array([f"c{n}" for n in range(count)]),
        offsets=np.arange(count + 1) * 3,
        bands=np.arange(count * 3, dtype=np.float32),
        channels=np.zeros(count * 3, np.uint8),
    )


def create_toy_map(data):
    """Return three contigs of clones of length 10, at intervals of 4."""
    count = len(data)
    group, position = np.divmod(np.arange(count), count // 3)
    return Map(
        name="toy",
        method="clones",
        datasets=(data.id,),
        items=data.names,
        placements=Placements.from_columns(
            count, group=group, start=4 * position, end=4 * position + 10
        ),
        groups={key: Group(f"ctg{key + 1}") for key in range(3)},
        unit="bands",
    )


def create_toy_project(path, count=30):
    project, data = Project(path, create=True), create_toy_dataset(count)
    project.add([data], [create_toy_map(data)])
    return project


def create_random_edit(map, rng):
    while True:
        group, other_group = rng.choice(list(map.groups), 2).tolist()
        members = map.rows(group)
        rows = rng.choice(members, min(2, len(members)), replace=False)
        unplaced = map.rows(UNPLACED)[:1]
        length = (map.placements.end - map.placements.start)[rows[0]]
        columns = (np.full(len(unplaced), value) for value in (group, 0.0, length))
        places = edits.Places(unplaced, *columns)
        operation, *arguments = [
            (edits.merge, edits.Join(group, other_group, rng.normal(0, 20), rng.random() < 0.5)),
            (edits.split, group, map.placements.middle[rows[0]]),
            (edits.flip, group),
            (edits.flip_stretch, rows),
            (edits.move, rows, rng.normal(0, 20), other_group),
            (edits.restore, places) if len(unplaced) else (edits.remove, rows[:1]),
            (edits.forbid, rows[0], rows[-1]),
            (edits.rename, group, f"é <b>{rng.integers(99)}"),
            (edits.remark_items, rows, f"=1+{rng.integers(99)}"),
            (edits.mark_checked, group),
        ][rng.integers(10)]
        try:
            return operation(map, *arguments)
        except EditError:
            continue


def assert_same_map(actual, expected):
    trees = [encode_map(map.replace(next_group_id=0)) for map in (actual, expected)]
    np.testing.assert_equal(*trees)
