"""Choice of the two groups that the join editor shows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ui.views.contig.colouring import ItemColouring, compute_colouring
from ui.views.contig.layout import GroupLayout, compute_group_layout
from workbench.compute.jobs import Job
from workbench.core.errors import EditError
from workbench.maps import edits
from workbench.maps.analyzer import JoinFit, MapAnalyzer
from workbench.maps.edits import Join
from workbench.maps.history import History
from workbench.maps.join_evidence import END_ITEM_COUNT, fit_partners, list_linked_groups
from workbench.maps.model import Map

MAX_FITTED_PARTNERS = 4  # of the most strongly linked groups


class JoinPreview(NamedTuple):
    kept: GroupLayout
    other: GroupLayout
    colourings: tuple[ItemColouring, ItemColouring]
    candidates: list[int]  # group ids for `other`, most probable first
    fit: JoinFit
    is_existing: bool = False  # the two groups are the sides of a join in the current map


def build_merge_preview(
    map: Map, analyzer: MapAnalyzer, keep: int, other: int | None, join: Join | None, job: Job
) -> JoinPreview:
    """Return the preview of `join`, of the best join with `other`, or with the best partner."""
    rows = map.rows(keep)
    ends = np.union1d(rows[:END_ITEM_COUNT], rows[-END_ITEM_COUNT:])
    linked = list_linked_groups(map, analyzer, ends)
    candidates = [key for key in dict.fromkeys([*linked, *map.groups]) if key != keep]
    partners = [other] if other in candidates else linked[:MAX_FITTED_PARTNERS] or candidates[:1]
    try:
        fits = (
            [analyzer.fit_join(map, join)]
            if join
            else fit_partners(map, analyzer, keep, partners, job)
        )
    except EditError:
        fits = []
    if not fits:
        fits = [analyzer.fit_join(map, edits.create_end_to_end_join(map, keep, partners[0]))]
    return _create_preview(map, analyzer, fits[0], candidates)


def build_split_preview(
    map: Map, analyzer: MapAnalyzer, group: int, position: float
) -> JoinPreview:
    """Return the two sides of the join at `position`, as if `group` were split there."""
    if map.groups[group].circular:
        raise EditError("A circle has no two sides. The contig view shows this join.")
    parted = History(map).apply_edit(edits.split(map, group, position)).map
    (other,) = parted.groups.keys() - map.groups.keys()
    name, row = map.groups[group].name, parted.rows(other)[0]
    labels = {group: f"left of {name}", other: f"right of {name}"}
    renamed = {key: replace(parted.groups[key], name=label) for key, label in labels.items()}
    parted = parted.replace(groups=parted.groups | renamed)
    offset = float(map.placements.start[row] - parted.placements.start[row])
    fit = analyzer.fit_join(parted, Join(group, other, offset))
    return _create_preview(parted, analyzer, fit, [other])._replace(is_existing=True)


def _create_preview(
    map: Map, analyzer: MapAnalyzer, fit: JoinFit, candidates: list[int]
) -> JoinPreview:
    kept, other = (
        compute_group_layout(map, group, analyzer.get_cached_scores(map, group))
        for group in (fit.join.keep, fit.join.other)
    )
    colourings = compute_colouring(kept), compute_colouring(other)
    return JoinPreview(kept, other, colourings, candidates, fit)


def keep_nearest_items(layout: GroupLayout, span: tuple[float, float], count: int) -> GroupLayout:
    """Return `layout` with a lane for each of the `count` items that reach furthest into `span`.

    All other items are put in lanes beyond `count`, where they are not drawn.
    """
    overlap = np.minimum(layout.end, max(span)) - np.maximum(layout.start, min(span))
    nearest = np.argsort(-overlap, kind="stable")[:count]
    lane = np.full(len(overlap), count + 1)
    lane[nearest] = np.arange(len(nearest))
    return replace(layout, lane=lane)
