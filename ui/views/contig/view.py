"""The contig view, which connects the canvas to the session."""

import math
from functools import partial

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QMenu, QScrollBar, QWidget

from ui.session import Session, SessionChange
from ui.views.base import View
from ui.views.contig.canvas import ContigCanvas
from ui.views.contig.colouring import CONFIDENCE, ItemColouring, compute_colouring, list_colourings
from ui.views.contig.layout import GroupLayout, compute_group_layout, hide_rows
from ui.widgets.background import LatestTaskRunner
from ui.widgets.controls import (
    ChoiceBox,
    create_label,
    create_menu_button,
    create_row,
    escape_mnemonics,
)
from ui.widgets.formatting import (
    format_cell,
    format_distance,
    format_heading,
    format_with_nouns,
    get_physical_unit,
)
from ui.widgets.legend import LegendWidget
from workbench.core.array_types import AnyArray
from workbench.core.formatting import format_percent
from workbench.maps import edits
from workbench.maps.analyzer import MapAnalyzer
from workbench.maps.references import ReferencePositions

MAX_EAGER_ITEMS = 50_000  # in a larger map, the method's colourings load when their list is opened


class ContigView(View):
    name, title = "contig", "{Group}"
    observed_changes = (
        SessionChange.EDIT
        | SessionChange.GROUP
        | SessionChange.SCORES
        | SessionChange.SELECTION
        | SessionChange.PROJECT
    )
    needs_analyzer, urgent = False, True

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.canvas = ContigCanvas(self._get_tooltip)
        self.colouring_box = ChoiceBox(self._request_group_layout, [CONFIDENCE])
        self._method_values: dict[str, AnyArray] = {}
        self._colouring_runner = LatestTaskRunner(self, session.failed.emit)
        self._pending_reveal: tuple[float, float] | None = None
        self._hide_buried = False
        self._scroll_bar = QScrollBar(Qt.Orientation.Vertical)
        self._remark_label = create_label(role="caption", wrap=True)
        self.tracks_button = create_menu_button("Tracks", QMenu(self))
        self.tracks_button.menu().aboutToShow.connect(self._populate_tracks_menu)
        self.legend = LegendWidget()
        self.controls.addSpacing(4)
        self.controls.addWidget(self.legend, 1)
        for control in (create_label("Colour by", "muted"), self.colouring_box, self.tracks_button):
            self.controls.addWidget(control)
        self.body.addLayout(create_row(self.canvas, self._scroll_bar), 1)
        self.body.addWidget(self._remark_label)
        self.enable_context_menu(self.canvas)
        self.colouring_box.about_to_open.connect(self._ensure_colourings)
        self.canvas.rows_picked.connect(
            lambda rows, extend: session.pick_rows(rows, extend, reveal=False)
        )
        self.canvas.label_clicked.connect(self._select_labelled_items)
        self.canvas.cursor_placed.connect(self._place_cursor)
        self.canvas.selection_dragged.connect(self._move_selection)
        self.canvas.viewport_changed.connect(self._on_viewport_changed)
        self._scroll_bar.valueChanged.connect(self.canvas.scroll_to_lane)
        session.reveal_requested.connect(self._on_reveal_requested)

    def get_figure(self) -> QWidget | None:
        return None if self.message else self.canvas

    def apply_theme(self) -> None:
        if self.canvas.group_layout and not self.message:
            self.legend.set_entries(*self.canvas.get_heading())
        self.canvas.update()

    def refresh_content(self) -> None:
        session = self.session
        if self.pending_changes & (SessionChange.MAP | SessionChange.PROJECT):
            self._method_values = {}
            self._colouring_runner.cancel_task()
        is_stale = (
            SessionChange.EDIT in self.pending_changes
            and self.colouring_box.currentText() in self._method_values
        )
        if is_stale or (
            self.pending_changes & (SessionChange.MAP | SessionChange.PROJECT)
            and len(session.map.items) <= MAX_EAGER_ITEMS
        ):
            self._request_colourings()
        if self.pending_changes & ~(
            SessionChange.SELECTION
            | SessionChange.SPAN
            | SessionChange.DOUBT
            | SessionChange.PARTNER
        ):
            self._request_group_layout()
        elif self._is_current():
            self._update_selection()

    def _request_colourings(self) -> None:
        if not self.session.has_analyzer:
            return
        map, analyzer, datasets = (
            self.session.map,
            self.session.analyzer,
            self.session.project.datasets,
        )

        def list_values(_: object) -> dict[str, AnyArray]:
            values = analyzer.get_colourings(map)
            for dataset in datasets:
                if isinstance(dataset, ReferencePositions):
                    values[f"Chromosome in {dataset.name}"] = dataset.look_up_groups(map.items)
            return values

        self._colouring_runner.submit_task(list_values, self._set_colourings)

    def _ensure_colourings(self) -> None:
        if not self._method_values and not self._colouring_runner.busy:
            self._request_colourings()

    def _set_colourings(self, method_values: dict[str, AnyArray]) -> None:
        self._method_values = {
            format_heading(title): values for title, values in method_values.items()
        }
        if self.colouring_box.currentText() in self._method_values:
            self._request_group_layout()
        elif self.canvas.group_layout:
            self.colouring_box.set_options(
                list_colourings(self.canvas.group_layout, self._method_values)
            )

    def _request_group_layout(self) -> None:
        session = self.session
        map, group, scores = session.map, session.group, session.group_scores
        if group is None:
            message = "This map has no {group}s. Try a lower threshold in the Threshold view."
            self.legend.set_entries("", ())
            self.show_placeholder(format_with_nouns(session.method, message))
            return
        title, method_values = self.colouring_box.currentText(), self._method_values
        analyzer = session.analyzer if self._hide_buried and self._can_bury() else None

        def compute_layout(_: object) -> tuple[GroupLayout, ItemColouring]:
            group_layout = compute_group_layout(map, group, scores)
            if analyzer:
                group_layout = hide_rows(group_layout, analyzer.find_buried_rows(map, group))
            return group_layout, compute_colouring(group_layout, title, method_values)

        self.submit_task(compute_layout, lambda result: self._show_group_layout(*result))

    def _show_group_layout(self, group_layout: GroupLayout, colouring: ItemColouring) -> None:
        canvas, old_layout = self.canvas, self.canvas.group_layout
        is_same_group = old_layout and (old_layout.map.id, old_layout.group) == (
            group_layout.map.id,
            group_layout.group,
        )
        zoomed = is_same_group and not np.allclose(
            (canvas.left, canvas.right), canvas.get_full_span()
        )
        canvas.set_group_layout(group_layout, colouring)
        self.legend.set_entries(*canvas.get_heading())
        group, session = group_layout.map.groups[group_layout.group], self.session
        canvas.movable = "move" in session.method.operations and not group.fixed
        self.colouring_box.set_options(list_colourings(group_layout, self._method_values))
        self._remark_label.setText(f"Remark: {format_cell(group.remark)[:300]}")
        self._remark_label.setVisible(bool(group.remark))
        if session.saved_span and self._is_current():
            canvas.show_span(*session.saved_span)
            session.saved_span = None
        elif zoomed:
            canvas.show_span(canvas.left, canvas.right)
        else:
            canvas.show_full_span()
        self._update_selection()

    def _is_current(self) -> bool:
        group_layout, session = self.canvas.group_layout, self.session
        return bool(
            group_layout and group_layout.map is session.map and group_layout.group == session.group
        )

    def _update_selection(self) -> None:
        assert self.canvas.group_layout
        self.canvas.selected_indices = self.canvas.group_layout.find_row_indices(self.session.rows)
        self.canvas.cursor_position = self.session.cursor
        if self._pending_reveal and self._is_current():
            self.canvas.reveal_span(*self._pending_reveal)
            self._pending_reveal = None
        self.canvas.update()

    def _on_reveal_requested(self, left: float, right: float) -> None:
        self._pending_reveal = left, right

    def _on_viewport_changed(self) -> None:
        lanes = self.canvas.create_lane_renderer()
        visible_lane_count = lanes.frame.bottom - lanes.frame.top
        with QSignalBlocker(self._scroll_bar):
            self._scroll_bar.setRange(
                0, max(math.ceil(lanes.group_layout.lane_count - visible_lane_count - 0.01), 0)
            )
            self._scroll_bar.setPageStep(int(visible_lane_count))
            self._scroll_bar.setValue(math.ceil(lanes.frame.top))
        self._scroll_bar.setEnabled(self._scroll_bar.maximum() > 0)
        self.session.set_span(self.canvas.left, self.canvas.right)

    def _place_cursor(self, position: float) -> None:
        self.canvas.cursor_position = position
        self.session.set_cursor(position)

    def _move_selection(self, shift: float) -> None:
        assert self.canvas.group_layout
        rows = self.canvas.group_layout.rows[self.canvas.selected_indices]
        self.session.apply_edit(lambda map: edits.move(map, rows, shift))

    def _populate_tracks_menu(self) -> None:
        menu, hidden = self.tracks_button.menu(), self.canvas.hidden_strips
        menu.clear()
        for strip in self.canvas.strips:
            action = menu.addAction(
                escape_mnemonics(strip.label), partial(self._toggle_track, strip.label)
            )
            action.setCheckable(True)
            action.setChecked(strip.label not in hidden)
        if self._can_bury():
            menu.addSeparator()
            action = menu.addAction("Hide buried clones", self._toggle_buried)
            action.setCheckable(True)
            action.setChecked(self._hide_buried)

    def _can_bury(self) -> bool:
        session = self.session
        return session.has_analyzer and (
            type(session.analyzer).find_buried_rows is not MapAnalyzer.find_buried_rows
        )

    def _toggle_buried(self) -> None:
        self._hide_buried = not self._hide_buried
        self._request_group_layout()

    def _select_labelled_items(self, label: str) -> None:
        session = self.session
        if session.has_analyzer and len(items := session.analyzer.find_labelled_items(label)):
            session.select_items(items, reveal=False)

    def _toggle_track(self, name: str) -> None:
        self.canvas.hidden_strips ^= {name}
        self.canvas.scroll_to_lane(self.canvas.first_lane)

    def _get_tooltip(self, index: int) -> str:
        group_layout, session = self.canvas.group_layout, self.session
        assert group_layout
        map, placement_row = group_layout.map, group_layout.rows[index]
        item = int(map.placements.item[placement_row])
        unit, scale = get_physical_unit(map)
        ends = dict.fromkeys(
            format_distance(side[index] * scale, unit)
            for side in (group_layout.start, group_layout.end)
        )
        fields = {
            "Place": " to ".join(ends),
            "Score": format_cell(group_layout.score[index]),
            "Confidence": format_percent(group_layout.confidence[index]),
            "Flaw": map.placements.flaw[placement_row],
            **(session.analyzer.describe_item(item) if session.has_analyzer else {}),
            "Remark": map.remarks.get(map.items[item], ""),
        }
        lines = (f"{format_heading(name)}: {value}" for name, value in fields.items() if value)
        return "\n".join([map.items[item], *lines])
