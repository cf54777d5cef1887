"""Actions that edit the map, the current group or the selection."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QWidget

from ui.session import Session
from ui.shell.actions import ActionSpec
from ui.widgets.prompts import prompt_confirmation, prompt_text
from workbench.core.array_types import IntArray
from workbench.core.errors import EditError
from workbench.maps import edits
from workbench.maps.constraint_checks import describe_unmet_constraints
from workbench.maps.edit_builder import format_item_names
from workbench.maps.history import Edit, History
from workbench.maps.model import UNPLACED, Map

STANDARD_KEY = QKeySequence.StandardKey


class EditActions:
    def __init__(self, session: Session, window: QWidget) -> None:
        self._session = session
        self._window = window

    def create_specs(self) -> dict[str, ActionSpec]:
        return self._create_map_specs() | self._create_group_specs() | self._create_item_specs()

    def _create_map_specs(self) -> dict[str, ActionSpec]:
        session = self._session
        return {
            "undo": ActionSpec(
                "&Undo",
                session.undo_edit,
                STANDARD_KEY.Undo,
                "undo",
                is_enabled=lambda: self._is_writable() and session.history.done,
                auto_repeat=True,
            ),
            "redo": ActionSpec(
                "&Redo",
                session.redo_edit,
                "Ctrl+Y; Ctrl+Shift+Z",
                "redo",
                is_enabled=lambda: self._is_writable() and session.history.undone,
                auto_repeat=True,
            ),
            "rename_map": ActionSpec(
                "Rename this &map…", self._prompt_map_name, is_enabled=self._is_writable
            ),
        }

    def _create_group_specs(self) -> dict[str, ActionSpec]:
        session = self._session
        return {
            "merge": ActionSpec(
                "&Merge with another {group}…",
                self._open_join_editor,
                "M",
                "call-merge",
                "See how the two fit before they are joined.",
                lambda: self._has_editable_group() and len(session.map.groups) > 1,
                "merge",
                "Merge",
            ),
            "split": ActionSpec(
                "&Split at the cursor",
                lambda: self._edit_group(edits.split, session.cursor),
                "X",
                "content-cut",
                "First click in the {group} to set the cursor, a dashed line.",
                lambda: self._has_editable_group() and session.cursor is not None,
                "split",
                "Split",
            ),
            "flip": ActionSpec(
                "&Flip the {group}",
                partial(self._edit_group, edits.flip),
                "F",
                "swap-horizontal",
                is_enabled=self._has_editable_group,
                operation="flip",
                short_title="Flip",
            ),
            "rename": ActionSpec(
                "Re&name the {group}…",
                self._prompt_group_name,
                "F2",
                "rename-outline",
                is_enabled=self._has_group,
            ),
            "remark_group": ActionSpec(
                "Remark on the {group}…",
                self._prompt_group_remark,
                "Shift+T",
                is_enabled=self._has_group,
            ),
            "check": ActionSpec(
                "Mark the {group} as &checked",
                partial(self._edit_group, _toggle_checked),
                "C",
                "check-circle-outline",
                "Rebuilds keep a checked {group} as it is. Any edit of it takes the mark away.",
                self._has_group,
                short_title="Mark checked",
            ),
        }

    def _create_item_specs(self) -> dict[str, ActionSpec]:
        session = self._session
        return {
            "flip_stretch": ActionSpec(
                "Flip the selected stretch",
                partial(self._edit_rows, edits.flip_stretch),
                "Shift+F",
                tooltip="Select its first and last {item}, or drag over it with Shift.",
                is_enabled=self._has_stretch,
                operation="flip_stretch",
            ),
            "reorder": ActionSpec(
                "Re&order the selection",
                lambda: self._edit_with_places(edits.reorder, session.analyzer.find_best_order),
                "O",
                "auto-fix",
                "Put the selected {item}s in the order that fits the data best.",
                lambda: self._has_stretch() and session.has_analyzer,
                "reorder",
                "Reorder",
            ),
            "place": ActionSpec(
                "Move to the &best place",
                lambda: self._edit_with_places(
                    _place_matching_rows, session.analyzer.find_best_places
                ),
                is_enabled=lambda: self._has_rows() and session.has_analyzer,
                operation="place",
            ),
            "choose": ActionSpec(
                "Choose this place for the {item}",
                partial(self._edit_rows, lambda map, rows: edits.choose(map, int(rows[0]))),
                tooltip="Use the selected alternative place instead of the best-scoring one.",
                is_enabled=lambda: (
                    self._has_rows(1) and session.map.placements.rank[session.rows[0]] > 0
                ),
            ),
            "remove": ActionSpec(
                "Remo&ve from the map",
                partial(self._edit_rows, edits.remove),
                "Del; Backspace",
                "minus-circle-outline",
                "The selected {item}s stay in the project, and can be restored.",
                self._has_rows,
                "remove",
                "Remove",
            ),
            "restore": ActionSpec(
                "Res&tore to the map",
                lambda: self._edit_with_places(edits.restore, session.analyzer.find_best_places),
                "Shift+Del",
                "plus-circle-outline",
                "Trust removed or flagged {item}s, and put them where they fit best.",
                self._has_restorable_rows,
                "restore",
            ),
            "force": self._create_pair_spec("force", "Force the overlap of the two", edits.force),
            "forbid": self._create_pair_spec(
                "forbid", "Forbid the overlap of the two", edits.forbid
            ),
            "remark": ActionSpec(
                "Remark on the selection…",
                self._prompt_item_remark,
                "T",
                "comment-text-outline",
                is_enabled=self._has_rows,
            ),
        }

    def _create_pair_spec(
        self, operation: str, title: str, create_edit: Callable[..., Edit]
    ) -> ActionSpec:
        return ActionSpec(
            title,
            partial(self._constrain_pair, create_edit),
            tooltip="Select two {item}s. It applies at once if it can, and binds later builds.",
            is_enabled=partial(self._has_rows, 2),
            operation=operation,
        )

    def _constrain_pair(self, create_edit: Callable[..., Edit]) -> None:
        """Apply the edit, but ask first if it leaves its constraint unmet."""
        session = self._session
        map, rows = session.map, session.rows.tolist()

        def compute_edit() -> tuple[Edit, list[str]]:
            edit = create_edit(map, *rows)
            unmet = describe_unmet_constraints(History(map).apply_edit(edit).map)
            return edit, sorted(set(unmet) - set(describe_unmet_constraints(map)))

        def confirm_edit(result: tuple[Edit, list[str]]) -> None:
            edit, unmet = result
            apply_edit = partial(session.apply_previewed_edit, map, edit)
            if not unmet:
                apply_edit()
                return
            question = f"No simple edit meets this. {unmet[0]} Record it for later builds?"
            answers = "Record it", "Cancel"
            prompt_confirmation(self._window, "It cannot be met now", question, answers, apply_edit)

        session.edit_queue.submit_task(compute_edit, confirm_edit)

    def _is_writable(self) -> bool:
        return self._session.has_map and not self._session.project.read_only

    def _has_group(self) -> bool:
        return self._is_writable() and self._session.group is not None

    def _has_editable_group(self) -> bool:
        group = self._session.group
        return (
            self._is_writable() and group is not None and not self._session.map.groups[group].fixed
        )

    def _has_rows(self, expected_count: int | None = None) -> bool:
        row_count = len(self._session.rows)
        return self._is_writable() and (
            row_count == expected_count if expected_count else row_count > 0
        )

    def _get_selected_groups(self) -> IntArray:
        return self._session.map.placements.group[self._session.rows]

    def _has_stretch(self) -> bool:
        if not self._has_editable_group() or len(self._session.rows) < 2:
            return False
        return bool((self._get_selected_groups() == self._session.group).all())

    def _has_restorable_rows(self) -> bool:
        session = self._session
        if not (self._has_rows() and session.has_analyzer):
            return False
        flagged = session.map.placements.flaw[session.rows] != ""
        return bool(flagged.any() or (self._get_selected_groups() == UNPLACED).any())

    def _edit_group(self, operation: Callable[..., Edit], *arguments: object) -> None:
        group = self._session.group

        def create_edit(map: Map) -> Edit:
            if group not in map.groups:
                raise EditError("An edit has removed the selected group. Select it again.")
            return operation(map, group, *arguments)

        self._session.apply_edit(create_edit)

    def _edit_rows(self, operation: Callable[..., Edit], *arguments: object) -> None:
        rows = self._session.rows
        self._session.apply_edit(lambda map: operation(map, rows, *arguments))

    def _edit_with_places(
        self,
        operation: Callable[[Map, edits.Places], Edit],
        compute_places: Callable[[Map, IntArray], edits.Places],
    ) -> None:
        session, rows = self._session, self._session.rows
        session.apply_edit(
            lambda map: operation(map, compute_places(map, rows)), lambda: session.select_rows(rows)
        )

    def _open_join_editor(self) -> None:
        session = self._session
        other_groups = np.setdiff1d(
            self._get_selected_groups(), np.array([UNPLACED, session.group])
        )
        if session.doubt and not session.doubt.join:
            session.show_doubt(None)
        session.set_partner(int(other_groups[0]) if len(other_groups) else session.partner_group)
        session.view_requested.emit("join")

    def _prompt_map_name(self) -> None:
        session, project, old_name = self._session, self._session.project, self._session.map.name

        def apply_name(name: str) -> None:
            session.apply_edit(lambda map: edits.rename_map(map, name, project.maps))

        prompt_text(
            self._window, "Rename", f"A new name for the map {old_name}:", old_name, apply_name
        )

    def _prompt_group_name(self) -> None:
        assert self._session.group is not None
        name = self._session.map.groups[self._session.group].name
        on_done = partial(self._edit_group, edits.rename)
        prompt_text(self._window, "Rename", f"A new name for {name}:", name, on_done)

    def _prompt_group_remark(self) -> None:
        assert self._session.group is not None
        group = self._session.map.groups[self._session.group]
        on_done = partial(self._edit_group, edits.remark_group)
        prompt_text(self._window, "Remark", f"Remark on {group.name}:", group.remark, on_done)

    def _prompt_item_remark(self) -> None:
        map, rows = self._session.map, self._session.rows
        old_remark = map.remarks.get(map.names(rows[:1])[0], "")
        on_done = partial(self._edit_rows, edits.remark_items)
        prompt_text(
            self._window,
            "Remark",
            f"Remark on {format_item_names(map, rows)}:",
            old_remark,
            on_done,
        )


def _toggle_checked(map: Map, group: int) -> Edit:
    return edits.mark_checked(map, group, not map.groups[group].checked)


def _place_matching_rows(map: Map, places: edits.Places) -> Edit:
    """Place the rows that have a group in `places`, and leave the others unchanged."""
    has_place = places.group != UNPLACED
    if not has_place.any():
        raise EditError(f"No place in the map fits {format_item_names(map, places.rows)}.")
    return edits.place(map, places.select_rows(has_place))
