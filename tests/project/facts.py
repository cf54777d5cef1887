"""A project's curation as plain JSON values, for comparison with what a release recorded.

The output must not depend on Python names or on the file format.
"""

import hashlib
import json

import numpy as np


def compute_digest(value):
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def describe_column(column):
    """Return the values exactly, with the dtype."""
    return [column.dtype.kind, column.tolist()]


def describe_placements(placements):
    columns = [
        *(placements.item, placements.group, placements.start, placements.end, placements.strand),
        *(placements.score, placements.confidence, placements.rank, placements.item_start),
        *(placements.item_end, placements.move_group_id, placements.flaw),
        *(placements.extra[name] for name in sorted(placements.extra)),
    ]
    return [describe_column(column) for column in columns]


def describe_group(group):
    flags = group.circular, group.fixed, group.checked, group.renamed, group.edited
    return [group.name, group.length, *flags, group.remark, group.details, group.title]


def describe_curation(map):
    constraints = [
        " / ".join([constraint.type.value, *constraint.first, "|", *constraint.second])
        for constraint in map.constraints.values()
    ]
    groups = {key: describe_group(group) for key, group in map.groups.items()}
    return {
        "name, unit, threshold, scale": [map.name, map.unit, map.threshold, map.kb_per_unit],
        "placed rows": int(np.count_nonzero(map.placements.group >= 0)),
        "placements digest": compute_digest(describe_placements(map.placements)),
        "items digest": compute_digest(map.items.tolist()),
        "groups": ", ".join(group.name for group in map.groups.values()),
        "groups digest": compute_digest(groups),
        "constraints": sorted(constraints),
        "remarks": dict(sorted(map.remarks.items())),
        "decisions": " ".join(map.reviews.values()),
        "selections": [" ".join(names) for names in map.selections.values()],
    }


def describe_history(history):
    """Return each edit with a digest of the map before it, then a digest of the last state."""
    undone_count, steps = len(history.undone), []
    while history.done:
        history = history.undo()
    while history.undone:
        edit, digest = history.undone[-1], compute_digest(describe_curation(history.map))
        steps.append(" | ".join([digest, edit.operation, edit.text, edit.remark, repr(edit.time)]))
        history = history.redo()
    last_digest = compute_digest(describe_curation(history.map))
    return {"edits": steps, "undone": undone_count, "digest after all edits": last_digest}


def describe_project(project):
    datasets = [
        f"{dataset.name}: {len(dataset)} {dataset.kind} {compute_digest(dataset.names.tolist())}"
        for dataset in project.datasets
    ]
    maps = {
        map.name: describe_curation(map) | describe_history(project.history(map))
        for map in project.maps
    }
    return {"datasets": datasets, "maps": maps}
