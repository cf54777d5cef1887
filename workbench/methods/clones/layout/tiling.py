"""The minimal tiling path: the fewest clones that cover each contig, and their pick list."""

import dataclasses
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from workbench.core.array_types import (
    BoolArray,
    FloatArray,
    IntArray,
    TextArray,
)
from workbench.core.arrays import split_at_gaps
from workbench.core.charts import Columns
from workbench.core.datasets import Dataset, to_text_array
from workbench.core.errors import EditError
from workbench.core.settings import Settings, define_setting
from workbench.maps import edits
from workbench.maps.edit_builder import format_item_names
from workbench.maps.history import Edit
from workbench.maps.model import NO_ROWS, UNPLACED, Map
from workbench.methods.clones.datasets import Fingerprints
from workbench.methods.clones.layout.burying import UNBURIED, bury_clones
from workbench.methods.clones.library.plates import parse_wells

TILING_PATH = "tiling_path"  # its stored key in `Map.selections`
# Times the median clone. The longest clones extend furthest, but are most often mixed wells.
MAX_LENGTH_FACTOR = 1.7
SEQUENCED_STATUSES = ("SENT", "READY", "SHOTGUN", "FINISHED")  # as FPC names them


@dataclass(frozen=True)
class TilingSettings(Settings):
    least_overlap: float = define_setting(
        20.0,
        "Minimum overlap of neighbours, as a percentage of their contig's median clone length.",
        unit="%",
        low=0,
        high=90,
    )


def compute_tiling_path(
    map: Map, settings: TilingSettings | None = None, keep: Collection[str] = ()
) -> tuple[str, ...]:
    """Return the path's clones. It includes those in `keep`, such as clones already sequenced."""
    overlap_fraction = (settings or TilingSettings()).least_overlap / 100
    placements = map.placements
    length = placements.end - placements.start
    median_length = np.median(length[placements.group != UNPLACED]) if map.groups else 0
    required = np.zeros(len(placements), bool)
    unflagged = (placements.flaw == "") & (length <= MAX_LENGTH_FACTOR * median_length)
    required[map.rows_named(keep)] = True
    path: list[IntArray] = [NO_ROWS]
    for members in map.get_rows_by_group().values():
        rows = members[np.argsort(placements.start[members], kind="stable")]
        start, end = placements.start[rows], placements.end[rows]
        overlap = overlap_fraction * float(np.median(end - start))
        path.append(rows[_tile_contig(start, end, unflagged[rows], required[rows], overlap)])
    return map.names(np.concatenate(path))


def _tile_contig(
    start: FloatArray, end: FloatArray, unflagged: BoolArray, required: BoolArray, overlap: float
) -> list[int]:
    """Greedily take the clone that extends furthest. Clones are sorted by start.

    A flagged clone is used only where no unflagged one overlaps the path at all.
    """
    eligible = np.flatnonzero(unflagged | required) if unflagged.any() else np.arange(len(start))
    starts, ends = start[eligible], end[eligible]
    furthest = np.maximum.accumulate(ends)
    pending = np.flatnonzero(required)[::-1].tolist()
    path, path_end = list[int](), -np.inf
    while pending or path_end < furthest[-1]:
        extending = min(int(np.searchsorted(furthest, path_end, "right")), len(starts) - 1)
        limit = max(path_end - overlap, starts[extending])
        if pending and (start[pending[-1]] <= limit or path_end >= furthest[-1]):
            clone = pending.pop()
        else:
            best = furthest[np.searchsorted(starts, limit, "right") - 1]
            clone = int(eligible[np.searchsorted(furthest, best)])
        if (
            path
            and start[clone] >= path_end
            and (bridge := _find_spanning_clone(start, end, path_end)) >= 0
        ):
            pending += [clone] * bool(required[clone])
            clone = bridge
        path.append(clone)
        path_end = max(path_end, end[clone])
    return path


def _find_spanning_clone(start: FloatArray, end: FloatArray, path_end: float) -> int:
    """Return the clone that spans `path_end` and extends furthest, or -1."""
    spanning = np.flatnonzero((start < path_end) & (end > path_end))
    return int(spanning[end[spanning].argmax()]) if len(spanning) else -1


def find_sequenced_clones(datasets: Sequence[Dataset]) -> dict[str, str]:
    """Return the status of each clone that an imported project had sent for sequencing."""
    statuses = (data.sequencing for data in datasets if isinstance(data, Fingerprints))
    return {
        name: status
        for status_by_name in statuses
        for name, status in status_by_name.items()
        if status in SEQUENCED_STATUSES
    }


def ensure_path(map: Map, datasets: Sequence[Dataset] = ()) -> Map:
    """Return `map` itself if it has a stored path, or else a copy with the default path."""
    if TILING_PATH in map.selections:
        return map
    path = compute_tiling_path(map, keep=find_sequenced_clones(datasets))
    return map.replace(selections=map.selections | {TILING_PATH: path})


def classify_clones(map: Map, datasets: Sequence[Dataset] = ()) -> TextArray:
    """Return the role of each clone: "tiling path", "buried" or an empty string."""
    codes = (bury_clones(map, datasets) != UNBURIED).astype(np.intp)
    codes[map.placements.item[get_path_rows(ensure_path(map, datasets))]] = 2
    return to_text_array(["", "buried", "tiling path"])[codes]


def get_path_rows(map: Map) -> IntArray:
    """Return the rows of the stored path by contig and position, with unplaced clones last."""
    placements, rows = map.placements, map.rows_named(map.selections.get(TILING_PATH, ()))
    group = placements.group[rows]
    return rows[np.lexsort((placements.middle[rows], group, group == UNPLACED))]


def set_path(map: Map, names: Iterable[str]) -> Edit:
    return edits.keep_selection(map, TILING_PATH, list(dict.fromkeys(names)))


def change_path(map: Map, datasets: Sequence[Dataset], rows: IntArray, add: bool) -> Edit:
    """Return the edit that adds the clones of `rows` to the path, or removes them."""
    path, names = ensure_path(map, datasets).selections[TILING_PATH], map.names(rows)
    changed = set(names) - set(path) if add else set(names) & set(path)
    if not changed:
        state = "is already in" if add else "lies outside"
        raise EditError(f"The selection {state} the tiling path." if names else "Select a clone.")
    edit = set_path(map, [*path, *names] if add else [n for n in path if n not in changed])
    clones = format_item_names(map, map.rows_named(sorted(changed)))
    text = f"Add {clones} to the tiling path" if add else f"Take {clones} out of the tiling path"
    return dataclasses.replace(edit, text=text)


def compute_path_overlaps(map: Map, rows: IntArray) -> FloatArray:
    """Return each row's overlap with the preceding ones: negative at a gap, NaN if first."""
    placements, overlaps = map.placements, np.full(len(rows), np.nan)
    group = placements.group[rows]
    for run in split_at_gaps(group[group != UNPLACED]):
        if len(run) > 1:
            start, end = placements.start[rows[run]], placements.end[rows[run]]
            overlaps[run[1:]] = np.minimum(np.maximum.accumulate(end)[:-1], end[1:]) - start[1:]
    return overlaps


def compute_path_coverage(map: Map, rows: IntArray) -> float:
    """Return the fraction of the contigs' total length that `rows`, in path order, cover."""
    placements = map.placements
    lengths = np.where(
        placements.group[rows] != UNPLACED, placements.end[rows] - placements.start[rows], 0
    )
    overlaps = np.nan_to_num(compute_path_overlaps(map, rows)).clip(0)
    total_length = sum(end - start for start, end in (map.get_extent(key) for key in map.groups))
    return float((lengths - overlaps).clip(0).sum() / total_length) if total_length else 0.0


def create_pick_list(map: Map, datasets: Sequence[Dataset] = ()) -> Columns:
    """Return a table with one row for each of `get_path_rows`."""
    map = ensure_path(map, datasets)
    placements, rows = map.placements, get_path_rows(map)
    names, placed = to_text_array(map.names(rows)), placements.group[rows] != UNPLACED
    wells, groups = parse_wells(names), placements.group[rows].tolist()
    lengths = {
        "start": np.where(placed, placements.start[rows], np.nan),
        "end": np.where(placed, placements.end[rows], np.nan),
        "overlap": compute_path_overlaps(map, rows),
    }
    if map.kb_per_unit:
        lengths |= {f"{name}_kb": values * map.kb_per_unit for name, values in lengths.items()}
    picks = {
        "name": names,
        "plate": wells.get_plate_labels(),
        "well": wells.get_well_labels(),
        "contig": to_text_array(
            [map.groups[key].name if key in map.groups else "" for key in groups]
        ),
        **lengths,
        "flaw": placements.flaw[rows],
    }
    if statuses := find_sequenced_clones(datasets):
        picks["sequencing"] = to_text_array([statuses.get(name, "") for name in names.tolist()])
    return picks
