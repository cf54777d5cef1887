"""Simulated libraries, their maps, and errors injected into those maps."""

import numpy as np

from workbench.compute.jobs import Job
from workbench.maps import edits
from workbench.maps.doubts import rank_doubts
from workbench.maps.patches import apply_patch
from workbench.methods.clones.plugin import METHOD
from workbench.methods.clones.settings import CloneSettings
from workbench.plugins.interfaces import BuildRequest
from workbench.services.build_map import build_map
from workbench.services.import_files import read_files
from workbench.services.simulate import simulate
from workbench.simulation.truth import NO_FLAW, TRUTH_FILE

END_MARGIN = 30  # clones between an injected error and the end of its contig
DETECTION_RADIUS = 2  # clone lengths; a doubt this close to an error has detected it


def simulate_library(name, directory, seed=1, **changes):
    return read_files(simulate(name, directory, changes, seed), METHOD.readers).datasets


def assemble_library(datasets, previous=None, threads=1, **settings):
    request = BuildRequest({"files": datasets}, CloneSettings(**settings), previous)
    return build_map(METHOD.get_recipe("assemble"), request, Job(threads))


def apply_edit(map, edit):
    return apply_patch(map, edit.patch)[0]


def read_true_positions(directory):
    """Return the starts and ends on one axis, and each clone's flaw."""
    rows = [line.split("\t") for line in (directory / TRUTH_FILE).read_text().splitlines()[1:]]
    start, end = (
        np.array([int(row[1]) * 1e10 + int(row[column]) for row in rows]) for column in (2, 3)
    )
    return start, end, np.array([row[5] for row in rows])


def measure_calibration(analyzer, directory, bounds):
    """Return, per probability bin, the pair count, mean prediction and true fraction."""
    start, end, flaw = read_true_positions(directory)
    pairs = analyzer.fitted.overlaps
    pairs = pairs.select_rows((flaw[pairs.first] == NO_FLAW) & (flaw[pairs.second] == NO_FLAW))
    pair_items = np.stack(pairs.item_pairs)
    overlapping = end[pair_items].min(axis=0) > start[pair_items].max(axis=0)
    predicted = analyzer.calibration.pair_calibration.compute_probability(pairs.log_ratio)
    count, total, hits = (
        np.histogram(predicted, bounds, weights=w)[0] for w in (None, predicted, 1.0 * overlapping)
    )
    return count, total / count.clip(1), hits / count.clip(1)


def inject_errors(map, count, rng):
    """Inject `count` false breaks and `count` misjoins; return each with its flanking clones.

    A misjoin links two ends that the breaks or the assembly left, and that are not neighbours.
    """
    errors = []
    for _ in range(count):
        map, sides = _split_randomly(map, rng)
        errors.append(("break", sides))
    while len(errors) < 2 * count:
        sizes = {key: len(rows) for key, rows in map.get_rows_by_group().items()}
        keep, other = rng.choice(
            [k for k in sizes if sizes[k] >= END_MARGIN], 2, replace=False
        ).tolist()
        sides = int(map.rows(keep)[-1]), int(map.rows(other)[0])
        if ("break", sides) not in errors:
            join, placements = edits.create_end_to_end_join(map, keep, other), map.placements
            overlap = rng.uniform(0, 0.7) * (placements.end - placements.start)[sides[0]]
            map = apply_edit(map, edits.merge(map, join._replace(offset=join.offset - overlap)))
            errors.append(("misjoin", sides))
    return map, errors


def _split_randomly(map, rng):
    rows = np.concatenate(
        [members[END_MARGIN:-END_MARGIN] for members in map.get_rows_by_group().values()]
    )
    row = int(rng.choice(rows))
    group = int(map.placements.group[row])
    map = apply_edit(map, edits.split(map, group, map.placements.middle[row]))
    return map, (int(map.rows(group)[-1]), row)


def rank_errors(errors, map, analyzer):
    """Return the rank in the review queue of the first doubt that shows each error."""
    queue, placements = rank_doubts(analyzer.find_doubts(map, Job(1))), map.placements
    radius = DETECTION_RADIUS * analyzer.model.typical_clone_length

    def covers_error(doubt, sides):
        rows, sides = doubt.rows[:, None], np.array(sides)
        near = np.abs(placements.middle[rows] - placements.middle[sides]) < radius
        return (near & (placements.group[rows] == placements.group[sides])).any(axis=0).all()

    return [
        next((rank for rank, doubt in enumerate(queue, 1) if covers_error(doubt, sides)), np.inf)
        for _, sides in errors
    ]
