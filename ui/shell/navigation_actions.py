"""Actions that navigate the map and its doubts."""

from functools import partial

import numpy as np
from PySide6.QtGui import QGuiApplication, QKeySequence

from ui.session import Session
from ui.shell.actions import ActionSpec
from ui.shell.workspace import Workspace
from ui.views.review_controller import ReviewController
from ui.widgets.table import format_for_clipboard
from workbench.maps.doubts import Decision

ZOOM_STEP = 1.6  # magnification per key press


class NavigationActions:
    def __init__(self, session: Session, workspace: Workspace) -> None:
        self._session = session
        self._workspace = workspace

    def create_specs(self) -> dict[str, ActionSpec]:
        return self._create_map_specs() | self._create_review_specs()

    def _create_map_specs(self) -> dict[str, ActionSpec]:
        session, canvas = self._session, self._workspace.contig_view.canvas
        standard_key = QKeySequence.StandardKey
        group_spec = partial(
            ActionSpec,
            is_enabled=lambda: session.has_map and session.group is not None,
            auto_repeat=True,
        )
        return {
            "zoom_in": group_spec(
                "Zoom &in",
                partial(self._zoom_canvas, ZOOM_STEP),
                "+; =; Ctrl++",
                "magnify-plus-outline",
            ),
            "zoom_out": group_spec(
                "Zoom &out",
                partial(self._zoom_canvas, 1 / ZOOM_STEP),
                "-; Ctrl+-",
                "magnify-minus-outline",
            ),
            "whole": group_spec(
                "Show the &whole {group}", canvas.show_full_span, "0", "fit-to-screen-outline"
            ),
            "next_group": group_spec("&Next {group}", partial(self._step_group, 1), "N"),
            "previous_group": group_spec("&Previous {group}", partial(self._step_group, -1), "P"),
            "select_all": group_spec(
                "Select the whole {group}", self._select_all, standard_key.SelectAll
            ),
            "copy": ActionSpec(
                "Copy the selected names",
                self._copy_names,
                standard_key.Copy,
                is_enabled=lambda: len(session.rows),
            ),
        }

    def _create_review_specs(self) -> dict[str, ActionSpec]:
        review_spec = partial(ActionSpec, is_enabled=lambda: self._session.has_analyzer)
        return {
            "next_doubt": review_spec(
                "&Next doubt", lambda: self._open_review().select_next_doubt(), "Space"
            ),
            "accept": review_spec("&Accept", partial(self._apply_decision, Decision.ACCEPTED), "A"),
            "reject": review_spec("&Reject", partial(self._apply_decision, Decision.REJECTED), "R"),
            "skip": review_spec("&Skip", partial(self._apply_decision, Decision.SKIPPED), "S"),
            "decide_all": review_spec("&Decide all that are listed…", self._prompt_bulk_decision),
            "back": review_spec("&Back", lambda: self._open_review().step_back(), "B"),
        }

    def _prompt_bulk_decision(self) -> None:
        self._workspace.raise_view("review")
        self._workspace.get_view("review").prompt_bulk_decision()

    def _open_review(self) -> ReviewController:
        self._workspace.raise_view("review")
        return self._workspace.get_view("review").controller

    def _apply_decision(self, decision: Decision) -> None:
        """Raise the review queue, and apply `decision` only if the queue was already visible."""
        was_visible, review = self._workspace.docks["review"].is_raised, self._open_review()
        if was_visible:
            review.apply_decision(decision)

    def _zoom_canvas(self, factor: float) -> None:
        canvas, cursor = self._workspace.contig_view.canvas, self._session.cursor
        in_view = cursor is not None and canvas.left < cursor < canvas.right
        canvas.zoom_span(factor, cursor if in_view else None)

    def _step_group(self, step: int) -> None:
        session, group_ids = self._session, list(self._session.map.groups)
        assert session.group is not None
        session.select_rows([])
        session.show_group(group_ids[(group_ids.index(session.group) + step) % len(group_ids)])

    def _select_all(self) -> None:
        assert self._session.group is not None
        self._session.select_rows(
            np.array(self._session.map.rows(self._session.group)), reveal=False
        )

    def _copy_names(self) -> None:
        names = self._session.map.names(self._session.rows)
        QGuiApplication.clipboard().setText("\n".join(map(format_for_clipboard, names)))
