"""The join editor: two groups one above the other, with their fit before they are merged."""

from functools import partial
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QPainter

from ui.session import Session, SessionChange
from ui.views.base import View
from ui.views.contig.lanes import LABELLED_PITCH, MAX_PITCH, LaneRenderer
from ui.views.join_evidence import JoinEvidence, JoinEvidencePanel, collect_join_evidence
from ui.views.join_preview import (
    JoinPreview,
    build_merge_preview,
    build_split_preview,
    keep_nearest_items,
)
from ui.widgets import painting, theme
from ui.widgets.background import LatestTaskRunner
from ui.widgets.controls import ChoiceBox, create_button, create_label, create_splitter
from ui.widgets.formatting import format_signed, format_with_nouns
from ui.widgets.legend import LegendEntry
from ui.widgets.painting import PlotFrame
from ui.widgets.plot import Plot
from workbench.core.errors import EditError
from workbench.core.formatting import format_percent
from workbench.maps import edits
from workbench.maps.analyzer import JoinFit
from workbench.maps.edits import Join
from workbench.maps.join_evidence import is_split_doubt
from workbench.maps.model import Map

CONTEXT_ITEM_LENGTHS = 1.5  # typical item lengths shown on each side of the join
UPPER_GROUP_BOTTOM, LOWER_GROUP_TOP = 0.42, 0.58  # fractions of the plot's height
MIN_PARTNER_PROBABILITY = 0.01  # a less likely partner is shown only on request
UNMATCHED_TICK_HEIGHT = 7  # pixels
NO_PARTNER_MESSAGE = (
    "No other {group} fits either end of this one. Choose one under Join with to try it anyway."
)


class _SlidingViewBox(pg.ViewBox):
    """Dragging the lower half shifts the partner group; dragging the upper half pans."""

    offset_dragged = Signal(float)

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        in_lower_half = axis is None and event.buttonDownPos().y() > self.height() / 2
        if not in_lower_half or event.button() != Qt.MouseButton.LeftButton:
            super().mouseDragEvent(event, axis)
            return
        event.accept()
        self.offset_dragged.emit(
            (self.mapToView(event.pos()) - self.mapToView(event.lastPos())).x()
        )


class JoinEditor(View):
    name, title = "join", "Join"
    observed_changes = (
        SessionChange.GROUP | SessionChange.EDIT | SessionChange.PARTNER | SessionChange.DOUBT
    )

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.join: Join | None = None
        self._preview: JoinPreview | None = None
        self.fit: JoinFit | None = None
        self._last_merge: tuple[Map, int] | None = None  # the map and group that Merge produced
        self._fit_runner = LatestTaskRunner(self, self._show_fit_error)
        self._evidence_runner = LatestTaskRunner(self, session.status_posted.emit)
        self._is_requested = False  # the user asked for a merge, so any partner is shown
        self.evidence_panel = JoinEvidencePanel(session)
        self.plot = Plot(viewBox=(view_box := _SlidingViewBox()))
        self.plot.axes.hideAxis("left")
        self.plot.axes.setMouseEnabled(y=False)
        self.plot.axes.set_paint_callback(self._paint_groups)
        self.partner_box = ChoiceBox(self._on_partner_selected)
        self.score_label = create_label(role="heading")
        self.score_label.setMinimumWidth(1)
        self.flip_button = create_button("Flip", self._flip_partner, "Turn the lower one round.")
        self.best_fit_button = create_button(
            "Best fit", self._request_best_fit, "Slide and flip it to where it fits best."
        )
        self.merge_button = create_button(
            "Merge", self._merge_groups, "Join the two as they lie.", "primary"
        )
        for control in (
            create_label("Join with", "muted"),
            self.partner_box,
            self.flip_button,
            self.best_fit_button,
        ):
            self.controls.addWidget(control)
        self.controls.addWidget(self.score_label, 1)
        self.controls.addWidget(self.merge_button)
        self.body.addWidget(create_splitter(self.plot, self.evidence_panel, 0.6))
        view_box.offset_dragged.connect(self._shift_partner)
        self._clear_join()

    @classmethod
    def supports_map(cls, session: Session) -> bool:
        has_editable_group = any(not group.fixed for group in session.map.groups.values())
        return "merge" in session.method.operations and (
            has_editable_group or not session.map.groups
        )

    def refresh_content(self) -> None:
        session, doubt = self.session, self.session.doubt
        proposed = doubt.join if doubt and session.partner_group is None else None
        proposed = proposed if proposed and session.group in proposed[:2] else None
        if proposed or SessionChange.PARTNER in self.pending_changes:
            self._last_merge = None
        self._is_requested = bool(proposed) or session.partner_group is not None
        if doubt and is_split_doubt(doubt) and not self._is_requested:
            map, analyzer, position = session.map, session.analyzer, doubt.position or 0.0
            if (group := int(map.placements.group[doubt.rows[0]])) == session.group:
                self._clear_join()
                self.submit_task(
                    lambda _: build_split_preview(map, analyzer, group, position),
                    self._show_preview,
                )
                return
        if self._last_merge == (session.map, session.group):  # a second click must not merge again
            self._close_editor("They are merged. Press M to join another {group} to them.")
        else:
            self._request_preview(proposed)

    def _request_preview(self, proposed: Join | None) -> None:
        session = self.session
        map, analyzer = session.map, session.analyzer
        keep, other = proposed[:2] if proposed else (session.group, session.partner_group)
        if keep is None or len(map.groups) < 2:
            self._close_editor("There is no other {group} to join.")
        else:
            self._clear_join()
            self.submit_task(
                lambda job: build_merge_preview(map, analyzer, keep, other, proposed, job),
                self._show_preview,
            )

    def _clear_join(self) -> None:
        self.join = None
        self._fit_runner.cancel_task()
        self.evidence_panel.show_evidence(None)
        self._show_fit(None)

    def _close_editor(self, message: str) -> None:
        self.show_placeholder(format_with_nouns(self.session.method, message))

    def show_placeholder(self, text: str) -> None:
        super().show_placeholder(text)
        self._clear_join()
        self.partner_box.set_options([])

    def _show_preview(self, preview: JoinPreview) -> None:
        groups, colours = preview.kept.map.groups, theme.get_colours()
        if preview.fit.probability < MIN_PARTNER_PROBABILITY and not (
            self._is_requested or preview.is_existing
        ):
            self._preview = preview
            self._close_editor(NO_PARTNER_MESSAGE)
            self.partner_box.set_options(groups[group_id].name for group_id in preview.candidates)
            with QSignalBlocker(self.partner_box):
                self.partner_box.setCurrentIndex(-1)
            return
        if preview is not self._preview:
            self._preview = preview
            self.join = preview.fit.join
            self._show_fit(preview.fit)
            self._zoom_to_junction()
        self.partner_box.set_options(
            (groups[group_id].name for group_id in preview.candidates),
            groups[preview.other.group].name,
        )
        span = preview.kept.right - preview.kept.left
        self.plot.axes.set_position_axis(groups[preview.kept.group].name, preview.kept.map, span)
        hint = LegendEntry("Drag the lower one.", shape="none")
        title = f"{groups[preview.kept.group].name} above, {groups[preview.other.group].name} below"
        entries = (
            [
                LegendEntry("shared", colours.get_series_colour(2), "line"),
                LegendEntry("not shared", colours.bad, "line"),
            ]
            if len(preview.fit.kept_matches)
            else []
        )
        self.plot.axes.set_legend([*entries, hint], title)

    def _to_other_position(self, position: Any) -> Any:
        """Convert `position` from the kept group's coordinates to the other group's."""
        assert self.join and self._preview
        shifted = position - self.join.offset
        return (
            sum(self._preview.other.map.get_extent(self.join.other)) - shifted
            if self.join.flip
            else shifted
        )

    def _get_junction_span(self) -> tuple[float, float]:
        """Return the overlap of the two groups, or the gap between them."""
        assert self.join and self._preview
        kept, other, offset = self._preview.kept, self._preview.other, self.join.offset
        ends = max(kept.left, other.left + offset), min(kept.right, other.right + offset)
        return min(ends), max(ends)

    def _zoom_to_junction(self) -> None:
        assert self._preview
        kept, (left, right) = self._preview.kept, self._get_junction_span()
        margin = (
            (kept.right - kept.left) / 3
            if kept.has_point_items
            else kept.typical_length * CONTEXT_ITEM_LENGTHS
        )
        self.plot.axes.set_default_range((left - margin, right + margin), (0, 1), 0)

    def _on_partner_selected(self) -> None:
        assert self._preview
        if self._preview.kept.group != self.session.group:
            self.session.show_group(self._preview.kept.group)
        self.session.set_partner(self._preview.candidates[self.partner_box.currentIndex()])

    def _request_best_fit(self) -> None:
        assert self.join
        self.session.show_group(self.join.keep)
        self.session.set_partner(self.join.other)

    def _shift_partner(self, shift: float) -> None:
        if self.join:
            self._score_join(self.join._replace(offset=self.join.offset + shift))

    def _flip_partner(self) -> None:
        assert self.join
        self._score_join(self.join._replace(flip=not self.join.flip))

    def _score_join(self, join: Join) -> None:
        assert self._preview
        self.join = join
        task = partial(self.session.analyzer.fit_join, self._preview.kept.map, join)
        self._fit_runner.submit_task(lambda _: task(), self._show_fit)
        self.plot.axes.request_repaint()

    def _show_fit_error(self, error_message: str) -> None:
        self.fit = None
        self.score_label.setText(error_message)

    def _show_fit(self, fit: JoinFit | None) -> None:
        self.fit = fit
        for control in (self.flip_button, self.best_fit_button):
            control.setEnabled(fit is not None)
        self.merge_button.setEnabled(fit is not None and not self.session.project.read_only)
        self.score_label.setText(_format_fit(fit) if fit else "")
        self._evidence_runner.cancel_task()
        if fit and self._preview:
            if self._preview.is_existing:
                self.merge_button.setEnabled(False)
                self.best_fit_button.setEnabled(False)
            self._evidence_runner.submit_task(
                partial(collect_join_evidence, self._preview.kept.map, self.session.analyzer, fit),
                self._show_evidence,
            )
        self.plot.axes.request_repaint()

    def _show_evidence(self, evidence: JoinEvidence) -> None:
        self.evidence_panel.show_evidence(evidence)
        self.plot.axes.request_repaint()

    def _merge_groups(self) -> None:
        assert self.join and self._preview
        join, previewed_map, session = self.join, self._preview.kept.map, self.session
        left, right = self._get_junction_span()
        shift = max(-(self._preview.other.left + join.offset), 0)  # the merged group starts at zero

        def create_edit(map: Map) -> edits.Edit:
            if any(
                map.get_revision(group) != previewed_map.get_revision(group) for group in join[:2]
            ):
                raise EditError("An edit has changed the two groups. Check the join again.")
            return edits.merge(map, join)

        def show_result() -> None:
            self._last_merge = session.map, join.keep
            session.show_group(join.keep)
            session.reveal_requested.emit(left + shift, right + shift)

        self.merge_button.setEnabled(False)
        session.apply_edit(create_edit, show_result)

    def _paint_groups(self, painter: QPainter, frame: PlotFrame) -> None:
        if not self._preview or not self.join:
            return
        preview, colours = self._preview, theme.get_colours()
        upper, lower = frame.height * UPPER_GROUP_BOTTOM, frame.height * LOWER_GROUP_TOP
        left, right = frame.to_pixel_x(np.array(self._get_junction_span()))
        painting.draw_boxes(
            painter, (left, 0, right, frame.height), theme.with_opacity(colours.highlight, 0.6)
        )
        other_frame = frame._replace(
            left=self._to_other_position(frame.left), right=self._to_other_position(frame.right)
        )
        sides = (preview.kept, frame), (preview.other, other_frame)
        visible_lanes = [
            side_layout.lane[
                side_layout.find_items_in_span(*sorted([side_frame.left, side_frame.right]))
            ]
            for side_layout, side_frame in sides
        ]
        lane_count = max(np.concatenate(visible_lanes).max(initial=0) + 1, upper / MAX_PITCH)
        is_crowded = upper / lane_count < LABELLED_PITCH and not preview.kept.has_point_items
        if is_crowded:  # show only as many items as can be named
            lane_count = max(int(upper // LABELLED_PITCH), 1)
        low, high = self._get_junction_span()
        spans = (low, high), (self._to_other_position(low), self._to_other_position(high))
        for side, (group_layout, side_frame) in enumerate(sides):
            if is_crowded:
                group_layout = keep_nearest_items(group_layout, spans[side], int(lane_count))
            top, bottom = (0, lane_count) if side else (lane_count, 0)
            painter.save()
            painter.translate(0, lower * side)
            lanes = LaneRenderer(
                group_layout, side_frame._replace(top=top, bottom=bottom, height=upper)
            )
            lanes.draw_items(painter, preview.colourings[side])
            lanes.draw_selection(painter, group_layout.find_row_indices(self.session.rows))
            painter.restore()
        if (fit := self.fit) and fit.join.flip == self.join.flip:
            other_x = frame.to_pixel_x(fit.other_matches + self.join.offset - fit.join.offset)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            ends = frame.to_pixel_x(fit.kept_matches), upper + 1, other_x, lower - 2
            painting.draw_lines(painter, ends, painting.create_pen(colours.get_series_colour(2)))
        if (evidence := self.evidence_panel.evidence) and evidence.fit.join == self.join:
            for positions, top in (
                (evidence.details.kept_unmatched, upper + 1),
                (evidence.details.other_unmatched, lower - 2 - UNMATCHED_TICK_HEIGHT),
            ):
                x, pen = frame.to_pixel_x(positions), painting.create_pen(colours.bad, 1.5)
                painting.draw_lines(painter, (x, top, x, top + UNMATCHED_TICK_HEIGHT), pen)


def _format_fit(fit: JoinFit) -> str:
    match_count = len(fit.kept_matches)
    matches = f", {match_count:,} match{'es' * (match_count > 1)}" if match_count else ""
    probability = format_percent(fit.probability)
    return f"Score {format_signed(fit.score)}{matches}: {probability} likely to be right"
