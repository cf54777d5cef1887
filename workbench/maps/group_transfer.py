"""Transfer of the names, remarks and ticks of groups to a rebuilt map."""

import re
from dataclasses import replace
from itertools import count

import numpy as np

from workbench.core.array_types import IntArray
from workbench.maps.correspondence import NO_MATCH
from workbench.maps.model import UNPLACED, Group, Map

SERIAL_NAME = re.compile(r"ctg\d+(\.\d+)?")  # says nothing about a group, unlike "chr3"


def count_shared_rows(old: Map, new: Map, matches: IntArray) -> list[tuple[int, int, int]]:
    """Return (old group, new group, row count) for the groups that share rows, largest first."""
    rows = np.flatnonzero((matches != NO_MATCH) & (old.placements.group != UNPLACED))
    old_groups = old.placements.group[rows].astype(np.int64)
    new_groups = new.placements.group[matches[rows]]
    base = max(new.groups, default=0) + 1
    codes, counts = np.unique(
        (old_groups * base + new_groups)[new_groups != UNPLACED], return_counts=True
    )
    order = np.argsort(-counts, kind="stable")
    columns = *np.divmod(codes[order], base), counts[order]
    return list(zip(*(column.tolist() for column in columns), strict=True))


def transfer_group_annotations(
    old: Map, new: Map, matches: IntArray, curated_groups: set[int]
) -> tuple[Map, list[str]]:
    """Return `new` with the names, remarks and ticks of `old`, and a sentence for each one lost."""
    shared = count_shared_rows(old, new, matches)
    successors: dict[int, tuple[int, int]] = {}
    for source, target, row_count in shared:
        successors.setdefault(source, (target, row_count))
    groups = {
        key: replace(group, checked=False, renamed=False) for key, group in new.groups.items()
    }
    losses = []
    for key, group in old.groups.items():
        target, row_count = successors.get(key, (UNPLACED, 0))
        if group.remark and target == UNPLACED:
            losses.append(f'{group.name} is gone; its remark was "{group.remark}".')
        elif group.remark:
            lines = [*groups[target].remark.splitlines(), *group.remark.splitlines()]
            groups[target] = replace(groups[target], remark="\n".join(dict.fromkeys(lines)))
        if not group.checked:
            continue
        if target != UNPLACED and row_count == len(new.rows(target)) == np.count_nonzero(
            ~old.is_alternative_placement(old.rows(key))
        ):
            groups[target] = replace(groups[target], checked=True)
        else:
            losses.append(f"{group.name} is no longer marked as checked: its members changed.")
    heirs = _assign_names(old, groups, shared, curated_groups)
    losses += [
        f"The name {group.name} is no longer in use: that group was merged or dissolved."
        for key, group in old.groups.items()
        if group.renamed and key not in heirs.values()
    ]
    return new.replace(groups=_apply_names(old, groups, heirs)), losses


def _assign_names(
    old: Map, groups: dict[int, Group], shared: list[tuple[int, int, int]], curated: set[int]
) -> dict[int, int]:
    """Return the old group whose name each new group inherits. Custom names have priority."""
    heirs: dict[int, int] = {}
    assigned: set[int] = set()
    for source, target, _ in sorted(shared, key=lambda pair: not old.groups[pair[0]].renamed):
        group = old.groups[source]
        is_serial = SERIAL_NAME.fullmatch(group.name) and SERIAL_NAME.fullmatch(groups[target].name)
        is_inherited = group.renamed or (not group.fixed and (is_serial or source in curated))
        if is_inherited and source not in assigned and target not in heirs:
            heirs[target] = source
            assigned.add(source)
    return heirs


def _apply_names(old: Map, groups: dict[int, Group], heirs: dict[int, int]) -> dict[int, Group]:
    """Rename the heirs, and any other group whose name is in use or meant another old contig."""
    old_names = {group.name for group in old.groups.values()}
    all_names = old_names | {group.name for group in groups.values()}
    used_names = {old.groups[source].name for source in heirs.values()}
    used_names |= set(filter(SERIAL_NAME.fullmatch, old_names))
    serial_names = (name for number in count(1) if (name := f"ctg{number}") not in all_names)
    result = {}
    for key, group in groups.items():
        name = group.name
        if key in heirs:
            source = old.groups[heirs[key]]
            name, group = source.name, replace(group, renamed=source.renamed)
        elif name in used_names:
            suffixed = (f"{group.name}.{number}" for number in count(2))
            name = next(
                candidate
                for candidate in (serial_names if SERIAL_NAME.fullmatch(name) else suffixed)
                if candidate not in all_names
            )
        used_names.add(name)
        all_names.add(name)
        result[key] = replace(group, name=name)
    return result
