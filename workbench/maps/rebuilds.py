"""Transfer of a curator's work to a rebuilt map."""

from typing import NamedTuple

import numpy as np

from workbench.maps.constraint_checks import describe_unmet_constraints
from workbench.maps.edit_builder import EditBuilder
from workbench.maps.enforcement import CurationEnforcer
from workbench.maps.group_transfer import transfer_group_annotations
from workbench.maps.history import Edit
from workbench.maps.model import DELETED_RANK, UNPLACED, Map


class CurationTransfer(NamedTuple):
    map: Map
    losses: list[str]  # a sentence for each decision that `map` does not honour


def has_curation(map: Map) -> bool:
    return bool(map.constraints or map.reviews) or any(
        group.checked or group.renamed or group.remark for group in map.groups.values()
    )


def transfer_curation(old: Map, new: Map, keep_whole: bool = True) -> CurationTransfer:
    """Return `new` with the structure, names, remarks and reviews that the curator gave `old`.

    With `keep_whole`, a group that holds a merge or a move stays in one piece.
    """
    losses: list[str] = []
    if has_curation(old):
        enforcer = CurationEnforcer(old, new, keep_whole)
        losses = enforcer.enforce_all()
        new, annotation_losses = transfer_group_annotations(
            old, enforcer.builder.map, enforcer.matches, enforcer.curated_groups
        )
        losses += annotation_losses
    new = new.replace(
        constraints=old.constraints,
        remarks=new.remarks | old.remarks,
        reviews=old.reviews,
        selections=old.selections,
        kb_per_unit=new.kb_per_unit or old.kb_per_unit,
        revisions={},
    )
    return CurationTransfer(new, [*describe_unmet_constraints(new), *losses])


def replace_layout(map: Map, rebuilt: Map, text: str) -> Edit:
    """Return one undoable edit that adopts the layout of `rebuilt`, a map of the same items.

    The edit's remark has one line for each decision that it does not honour.
    """
    rebuilt, losses = transfer_curation(map, rebuilt, keep_whole=False)
    first_id, row_count = map.get_unused_group_id(), len(rebuilt.placements)
    fixed_groups = {key for key, group in rebuilt.groups.items() if group.fixed}
    groups = {
        key + first_id * (key not in fixed_groups): group for key, group in rebuilt.groups.items()
    }
    columns = rebuilt.placements.to_columns()
    keeps_id = np.isin(columns["group"], [UNPLACED, *fixed_groups])
    columns["group"] = np.where(keeps_id, columns["group"], columns["group"] + first_id)
    builder = EditBuilder(map)
    builder.set_fields(
        placements=map.placements.pad_rows(row_count), groups=groups, threshold=rebuilt.threshold
    )
    common_columns = columns.keys() & map.placements.to_columns().keys()
    builder.set_rows(np.arange(row_count), **{name: columns[name] for name in common_columns})
    builder.set_rows(np.arange(row_count, len(map.placements)), group=UNPLACED, rank=DELETED_RANK)
    return Edit("replace_layout", text, builder.compute_patch(), "\n".join(losses))
