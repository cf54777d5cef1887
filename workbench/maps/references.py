"""Known positions of items, such as those of clones on a sequenced genome."""

from dataclasses import dataclass

import numpy as np

from workbench.core.array_types import FloatArray, TextArray
from workbench.core.datasets import Dataset, to_text_array
from workbench.core.formatting import get_natural_sort_key
from workbench.maps.model import Group, Map, Placements


@dataclass(frozen=True, eq=False, kw_only=True)
class ReferencePositions(Dataset):
    """One entry for each of `names`, in the file's own unit. No build uses them."""

    group: TextArray
    start: FloatArray
    end: FloatArray

    @property
    def methods(self) -> tuple[str, ...]:
        return ()

    def to_map(self, method: str) -> Map:
        """Return the positions as a map for comparisons. It belongs to no project."""
        names = self.group.tolist()
        group_ids = {
            name: key for key, name in enumerate(sorted(set(names), key=get_natural_sort_key))
        }
        placements = Placements.from_columns(
            len(self),
            group=np.array([group_ids[name] for name in names]),
            start=self.start,
            end=self.end,
        )
        return Map(
            name=self.name,
            method=method,
            datasets=(self.id,),
            items=self.names,
            placements=placements,
            groups={key: Group(name, fixed=True) for name, key in group_ids.items()},
            unit="as in the file",
        )

    def look_up_groups(self, items: TextArray) -> TextArray:
        """Return the group of each of `items`, or "" for one that is not listed."""
        groups = dict(zip(self.names.tolist(), self.group.tolist(), strict=True))
        return to_text_array([groups.get(name, "") for name in items.tolist()])
