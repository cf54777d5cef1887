"""Edits, and the undo and redo stacks of one map."""

import time
from dataclasses import dataclass, field, replace

from workbench.core.errors import EditError
from workbench.maps.model import Map
from workbench.maps.patches import Patch, apply_patch


@dataclass(frozen=True, eq=False)
class Edit:
    operation: str  # the name of the function that created it
    text: str  # for the history, as in "Split ctg3 at 120"
    patch: Patch
    remark: str = ""
    time: float = field(default_factory=time.time)


@dataclass(frozen=True, eq=False)
class History:
    """The current map and its undo and redo stacks. Each edit holds the patch that reverses it."""

    map: Map
    done: tuple[Edit, ...] = ()
    undone: tuple[Edit, ...] = ()

    @property
    def edits(self) -> list[Edit]:
        """All edits in chronological order: the applied ones, then the undone ones."""
        return [*self.done, *reversed(self.undone)]

    def apply_edit(self, edit: Edit) -> "History":
        new, applied = _apply_and_invert(self.map, edit)
        return History(new, (*self.done, applied))

    def undo(self) -> "History":
        if not self.done:
            raise EditError("There is nothing to undo.")
        new, undone = _apply_and_invert(self.map, self.done[-1])
        return History(new, self.done[:-1], (*self.undone, undone))

    def redo(self) -> "History":
        if not self.undone:
            raise EditError("There is nothing to redo.")
        new, redone = _apply_and_invert(self.map, self.undone[-1])
        return History(new, (*self.done, redone), self.undone[:-1])

    def annotate_edit(self, index: int, remark: str) -> "History":
        done = list(self.done)
        done[index] = replace(done[index], remark=remark)
        return replace(self, done=tuple(done))


def _apply_and_invert(map: Map, edit: Edit) -> tuple[Map, Edit]:
    new, inverse = apply_patch(map, edit.patch)
    return new, replace(edit, patch=inverse)
