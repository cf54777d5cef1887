"""The minimal tiling path: drawn for the current contig, listed for the whole map, and edited."""

from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QSpinBox

from ui.methods.clones.lane_plot import get_lane_at
from ui.output.export import prompt_export_map
from ui.session import Session, SessionChange
from ui.views.base import View
from ui.widgets import painting, theme
from ui.widgets.controls import create_button, create_label, create_splitter, format_tooltip
from ui.widgets.formatting import format_distance
from ui.widgets.legend import LegendEntry
from ui.widgets.painting import PlotFrame
from ui.widgets.plot import Plot
from ui.widgets.table import TableWidget
from workbench.compute.jobs import Job
from workbench.core.array_types import FloatArray, IntArray
from workbench.core.charts import Columns
from workbench.core.formatting import format_count
from workbench.maps.history import Edit
from workbench.maps.model import NO_ROWS, Map
from workbench.methods.clones.layout import tiling

PATH_LANES, SELECTION_LANES = 3, 3  # lanes for the path, and for selected clones outside it
OVERLAP_LANE = -1  # the lane that shows how neighbours overlap
LANE_HALF_HEIGHT, MAX_LABELS = 0.36, 200  # fraction of the pitch; bounds the time to paint
COMPLETE_COVERAGE = 0.95  # a full path may leave out flagged clones at the ends of contigs
SWAP_HINT = "To swap a clone, select another in the contig, add it, and take the old one out."


class TilingData(NamedTuple):
    map: Map
    rows: IntArray
    picks: Columns
    stored: bool


class TilingBars(NamedTuple):
    """The bars of one contig: its path clones, and then its other selected clones."""

    rows: IntArray
    lane: IntArray
    overlaps: FloatArray  # for each path clone but the first: its start and its overlap
    min_overlap: float  # shorter overlaps are highlighted


def change_path(session: Session, add: bool) -> None:
    rows, datasets = session.rows, session.project.datasets_of(session.map)
    session.apply_edit(lambda map: tiling.change_path(map, datasets, rows, add))


class TilingView(View):
    name, title = "tiling-path", "Tiling path"
    observed_changes = View.observed_changes | SessionChange.SPAN
    needs_analyzer = False

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.tiles: TilingData | None = None
        self._span = 0.0, 0.0
        self.bars = TilingBars(NO_ROWS, NO_ROWS, np.empty((2, 0)), 0)
        self.plot = Plot()
        self.list = TableWidget()
        self.summary = create_label(role="caption", wrap=True)
        self._add_controls()
        self.body.addWidget(create_splitter(self.plot, self.list, 0.6), 1)
        self.body.addWidget(self.summary)
        axes = self.plot.axes
        axes.invertY()
        axes.hideAxis("left")
        axes.setMouseEnabled(y=False)
        axes.set_paint_callback(self._paint_path)
        axes.tooltip_callback = self._get_tooltip
        axes.clicked.connect(self._select_clones)
        self.list.rows_selected.connect(
            lambda rows: self.tiles and session.select_rows(self.tiles.rows[rows])
        )
        self.enable_context_menu(self.plot)
        self.enable_context_menu(self.list)

    def _add_controls(self) -> None:
        (entry,) = tiling.TilingSettings.list_settings()
        self.overlap = QSpinBox(suffix="%", maximum=int(entry.hint.high or 0))
        self.overlap.setValue(int(entry.default))
        self.overlap.setToolTip(format_tooltip(entry.hint.help))
        recompute_tip = (
            "Replace the path with the fewest clones that overlap so far. This can be undone."
        )
        self.choose = create_button("Choose anew", self._recompute_path, recompute_tip)
        self.add = create_button("Add selected", partial(change_path, self.session, True))
        self.remove = create_button("Take out selected", partial(change_path, self.session, False))
        export = partial(prompt_export_map, self.session, self, "picks")
        self.export = create_button("Export pick list…", export, "With plates and wells.")
        for control in (
            self.add,
            self.remove,
            create_label("  Minimum overlap", "muted"),
            self.overlap,
        ):
            self.controls.addWidget(control)
        self.controls.addWidget(self.choose)
        self.controls.addStretch()
        self.controls.addWidget(self.export)

    def get_table(self) -> Columns | None:
        return self.tiles and self.tiles.picks

    def refresh_content(self) -> None:
        session, map = self.session, self.session.map
        datasets = session.project.datasets_of(map)

        def load_path(_: Job) -> TilingData:
            tiled = tiling.ensure_path(map, datasets)
            picks = tiling.create_pick_list(tiled, datasets)
            return TilingData(map, tiling.get_path_rows(tiled), picks, tiled is map)

        if session.group is None:
            self.show_placeholder("This map has no contigs to tile.")
        elif self.tiles and self.tiles.map is map and not self.message:
            self._show_contig()
        elif self.pending_changes & (SessionChange.MAP | SessionChange.EDIT):
            self.submit_task(load_path, self._show_path)

    def _show_path(self, tiles: TilingData) -> None:
        self.tiles = tiles
        picks = tiles.picks
        overlap = "overlap_kb" if "overlap_kb" in picks else "overlap"
        listed = {name: picks[name] for name in ("name", "contig", "plate", "well")}
        listed[f"overlap ({'kb' if 'overlap_kb' in picks else 'CB units'})"] = picks[
            overlap
        ].round()
        notes = {
            name: picks[name]
            for name in ("sequencing", "flaw")
            if name in picks and any(picks[name])
        }
        self.list.show_columns(listed | notes)
        gaps, unplaced = int(np.sum(picks[overlap] <= 0)), int(np.sum(picks["contig"] == ""))
        tiled_count = len(set(picks["contig"].tolist()) - {""})
        owner = "Your" if tiles.stored else "The proposed"
        clones = format_count(len(tiles.rows), "clone")
        contigs = f"{tiled_count:,} of {format_count(len(tiles.map.groups), 'contig')}"
        coverage = tiling.compute_path_coverage(tiles.map, tiles.rows)
        problems = format_count(gaps, "gap") if gaps else "no gaps"
        if coverage < COMPLETE_COVERAGE:
            problems = f"{coverage:.0%} of the map's length covered" + f" and {problems}" * bool(
                gaps
            )
        problems += f"; {unplaced:,} are in no contig" * bool(unplaced)
        self.summary.setText(
            f"{owner} path has {clones} in {contigs}, with {problems}. {SWAP_HINT}"
        )
        self._show_contig()

    def _show_contig(self) -> None:
        tiles, session, axes = self.tiles, self.session, self.plot.axes
        if not tiles or session.group not in tiles.map.groups:
            return
        map, placements = tiles.map, tiles.map.placements
        in_contig = placements.group[tiles.rows] == session.group
        in_path = np.isin(session.rows, tiles.rows)
        rows = tiles.rows[in_contig]
        members = map.rows(session.group)
        off_path = members[np.isin(members, session.rows[~in_path])]
        self.bars = TilingBars(
            np.append(rows, off_path),
            np.append(
                np.arange(len(rows)) % PATH_LANES,
                PATH_LANES + np.arange(len(off_path)) % SELECTION_LANES,
            ),
            np.stack([placements.start[rows], tiles.picks["overlap"][in_contig]])[:, 1:],
            self.overlap.value()
            / 100
            * np.median(placements.end[members] - placements.start[members]),
        )
        self.add.setEnabled(not in_path.all())
        self.remove.setEnabled(bool(in_path.any()))
        selected = np.flatnonzero(np.isin(tiles.rows, session.rows))
        if not np.array_equal(selected, np.sort(self.list.get_selected_rows())):
            self.list.highlight_rows(selected)
        colours, (left, right) = theme.get_colours(), map.get_extent(session.group)
        keys = [
            LegendEntry("in the path", colours.good),
            LegendEntry("overlap", colours.muted),
            LegendEntry("short overlap", colours.warning),
            LegendEntry("gap", colours.bad),
            *[LegendEntry("selected, not in it", colours.neutral)] * bool(len(off_path)),
        ]
        axes.set_legend(keys, map.groups[session.group].name)
        axes.set_position_axis("the contig", map, right - left)
        if session.span[1] - session.span[0] > 1:
            left, right = session.span
        if self._span != (left, right):
            self._span = left, right
            axes.set_default_range(
                self._span, (OVERLAP_LANE - 0.5, PATH_LANES + SELECTION_LANES - 0.5), 0
            )
        axes.request_repaint()

    def _paint_path(self, painter: QPainter, frame: PlotFrame) -> None:
        if not self.tiles:
            return
        map, bars, colours = self.tiles.map, self.bars, theme.get_colours()
        left, right = (
            frame.to_pixel_x(e[bars.rows]) for e in (map.placements.start, map.placements.end)
        )
        top = frame.to_pixel_y(bars.lane - LANE_HALF_HEIGHT)
        bottom = frame.to_pixel_y(bars.lane + LANE_HALF_HEIGHT)
        corners = np.rint([left, top, np.maximum(right, left + 1), bottom])
        painting.draw_boxes(painter, tuple(corners[:, bars.lane < PATH_LANES]), colours.good)
        painting.draw_boxes(painter, tuple(corners[:, bars.lane >= PATH_LANES]), colours.neutral)
        marked = corners[:, np.isin(bars.rows, self.session.rows)]
        painting.draw_boxes(
            painter, tuple(marked), None, painting.create_pen(colours.foreground, 2)
        )
        start, overlap = bars.overlaps
        ends = np.sort(frame.to_pixel_x(np.stack([start, start + overlap])), axis=0)
        for mask, colour in (
            (overlap >= bars.min_overlap, colours.muted),
            (overlap < bars.min_overlap, colours.warning),
            (overlap <= 0, colours.bad),
        ):
            low, high = frame.to_pixel_y(OVERLAP_LANE - 0.15), frame.to_pixel_y(OVERLAP_LANE + 0.15)
            painting.draw_boxes(painter, (ends[0, mask] - 1, low, ends[1, mask] + 1, high), colour)
        self._paint_names(painter, frame, np.maximum(left, 0), np.minimum(right, frame.width))

    def _paint_names(
        self, painter: QPainter, frame: PlotFrame, left: FloatArray, right: FloatArray
    ) -> None:
        """Paint each name on its bar, or else in the gap before the lane's next bar."""
        assert self.tiles
        bars, font = self.bars, painter.font()
        font.setPixelSize(11)
        painter.setFont(font)
        next_left = np.full(len(left), frame.width)
        for lane in range(PATH_LANES + SELECTION_LANES):
            members = np.flatnonzero(bars.lane == lane)
            next_left[members[:-1]] = np.minimum(left[members[1:]], frame.width)
        labeled = np.flatnonzero((right > left) & (next_left - left > 30))[:MAX_LABELS]
        for bar, name in zip(labeled, self.tiles.map.names(bars.rows[labeled]), strict=True):
            width = painter.fontMetrics().horizontalAdvance(name) + 3
            y = frame.to_pixel_y(bars.lane[bar])
            if width < right[bar] - left[bar]:
                painting.draw_text(
                    painter, (left[bar] + right[bar]) / 2, y, name, theme.LIGHT.foreground, 0.5
                )
            elif width < next_left[bar] - right[bar]:
                painting.draw_text(painter, right[bar] + 2, y, name, theme.get_colours().foreground)

    def _get_rows_at(self, point: QPointF) -> IntArray:
        """Return the clone at `point`, or in the overlap lane the nearest overlapping pair."""
        bars, lane = self.bars, get_lane_at(point.y(), PATH_LANES + SELECTION_LANES)
        if lane is None and bars.overlaps.size and point.y() < 0:
            nearest = abs(bars.overlaps[0] + bars.overlaps[1] / 2 - point.x()).argmin()
            return bars.rows[nearest : nearest + 2]
        placements = self.tiles.map.placements if self.tiles else self.session.map.placements
        spanning = (placements.start[bars.rows] <= point.x()) & (
            point.x() <= placements.end[bars.rows]
        )
        return bars.rows[spanning & (bars.lane == lane)][:1]

    def _get_tooltip(self, point: QPointF) -> str:
        if not self.tiles or not len(rows := self._get_rows_at(point)):
            return ""
        map = self.tiles.map
        shared = map.placements.end[rows].min() - map.placements.start[rows].max()
        length = format_distance(
            abs(shared) * (map.kb_per_unit or 1), "kb" if map.kb_per_unit else "bands"
        )
        verb = ":" if len(rows) == 1 else " overlap by" if shared > 0 else " have a gap of"
        return f"{' and '.join(map.names(rows))}{verb} {length}"

    def _select_clones(self, point: QPointF, modifiers: Qt.KeyboardModifier) -> None:
        rows = self._get_rows_at(point)
        if len(rows) == 1:
            self.session.pick_rows(int(rows[0]), modifiers)
        else:
            self.session.select_rows(rows, reveal=False)

    def _recompute_path(self) -> None:
        settings = tiling.TilingSettings(float(self.overlap.value()))
        datasets = self.session.project.datasets_of(self.session.map)

        def create_edit(map: Map) -> Edit:
            path = tiling.compute_tiling_path(map, settings, tiling.find_sequenced_clones(datasets))
            return tiling.set_path(map, path)

        self.session.apply_edit(create_edit)
