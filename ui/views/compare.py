"""This map against another of the same items, as a dot plot."""

from typing import Any

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtGui import QFontMetrics, QPainter

from ui.session import Session, SessionChange
from ui.views.base import View
from ui.widgets import painting, theme
from ui.widgets.chart import find_nearest_point
from ui.widgets.controls import ChoiceBox, ElidedLabel, create_label
from ui.widgets.formatting import format_with_nouns
from ui.widgets.legend import LegendEntry
from ui.widgets.painting import PlotFrame
from ui.widgets.plot import NumberAxis, Plot
from workbench.core.array_types import FloatArray
from workbench.core.charts import Columns
from workbench.core.datasets import to_text_array
from workbench.core.formatting import format_count
from workbench.maps.comparisons import MapAxis, compare_maps
from workbench.maps.model import Map
from workbench.maps.references import ReferencePositions

HINT_TEXT = "Where the maps agree, the dots lie on one diagonal."
SINGLE_MAP_MESSAGE = (
    "To compare two maps, import a finished map or a table of positions of the same {item}s, or "
    "build a second map with other settings."
)
MAX_AXIS_LABELS = 40  # only the widest groups are candidates for a label
MIN_LINE_SPACING = 5  # pixels; boundaries that lie closer are not drawn


class _GroupAxis(NumberAxis):
    """Labels the groups along the axis, as far as they fit."""

    map_axis: MapAxis | None = None

    def set_map_axis(self, map_axis: MapAxis) -> None:
        self.map_axis = map_axis if len(map_axis.names) > 1 else None
        self.picture = None
        self.update()

    def tickValues(self, low: float, high: float, size: float) -> Any:
        if not self.map_axis:
            return super().tickValues(low, high, size)
        metrics, bounds = QFontMetrics(self.font()), np.clip(self.map_axis.boundaries, low, high)
        widths, middles = np.diff(bounds) * size / (high - low), (bounds[:-1] + bounds[1:]) / 2
        labels: list[tuple[float, float]] = []
        for group in np.argsort(-widths)[: min(np.count_nonzero(widths), MAX_AXIS_LABELS)]:
            is_vertical = self.orientation == "left"
            name = self.map_axis.names[group]
            label_size = metrics.height() if is_vertical else metrics.horizontalAdvance(name) + 8
            half_size = label_size * (high - low) / size / 2
            if all(
                abs(middles[group] - position) >= half_size + other_half_size
                for position, other_half_size in labels
            ):
                labels.append((float(middles[group]), half_size))
        return [(1, [position for position, _ in labels])]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        if not self.map_axis:
            return super().tickStrings(values, scale, spacing)
        return self.map_axis.names[self.map_axis.boundaries[1:-1].searchsorted(values)].tolist()


class ComparisonView(View):
    name, title = "compare", "Compare"
    observed_changes = View.observed_changes | SessionChange.PROJECT
    needs_analyzer = False

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.map_axes: tuple[MapAxis, MapAxis] | None = None
        self._selected_dots = np.arange(0)
        self._axes = {side: _GroupAxis(side) for side in ("bottom", "left")}
        self.map_box = ChoiceBox(self._request_comparison)
        self.scope_box = ChoiceBox(self._request_comparison)
        self.plot = Plot(axisItems=self._axes)
        self.add_plot(self.plot, self._paint_dots, self._get_tooltip, self._on_clicked)
        for control in (create_label("With", "muted"), self.map_box, self.scope_box):
            self.controls.addWidget(control)
        self.controls.addWidget(ElidedLabel(HINT_TEXT, "muted"), 1)

    def get_table(self) -> Columns | None:
        if not self.map_axes:
            return None
        columns = {"name": to_text_array(self.map_axes[0].map.names(self.map_axes[0].rows))}
        for prefix, (map, rows, *_) in zip(("", "other_"), self.map_axes, strict=True):
            names = [map.groups[group_id].name for group_id in map.placements.group[rows].tolist()]
            columns |= {
                f"{prefix}group": to_text_array(names),
                f"{prefix}position": map.placements.middle[rows],
            }
        return columns

    def _get_other_maps(self) -> dict[str, Map | ReferencePositions]:
        """Return references, then the other maps: those of the same method first, newest first."""
        map, project = self.session.map, self.session.project
        newest_first = reversed(project.maps)
        ordered = sorted(newest_first, key=lambda other: other.method != map.method)
        references: dict[str, Map | ReferencePositions] = {
            f"{dataset.name} (reference)": dataset
            for dataset in reversed(project.datasets)
            if isinstance(dataset, ReferencePositions)
        }
        return references | {other.name: other for other in ordered if other.id != map.id}

    def refresh_content(self) -> None:
        self.map_box.set_options(self._get_other_maps())
        self.scope_box.set_options(
            ["The whole map", format_with_nouns(self.session.method, "This {group}")]
        )
        relevant_changes = SessionChange.MAP | SessionChange.PROJECT | SessionChange.EDIT
        if self.pending_changes & relevant_changes or (
            SessionChange.GROUP in self.pending_changes and self.scope_box.currentIndex()
        ):
            self._request_comparison()
        else:
            self._update_selection()

    def _request_comparison(self) -> None:
        map, other = self.session.map, self._get_other_maps().get(self.map_box.currentText())
        group = self.session.group if self.scope_box.currentIndex() else None
        for control in (self.map_box, self.scope_box):
            control.setEnabled(other is not None)
        if other is not None:
            self.submit_task(lambda _: _compare_with(map, other, group), self._show_comparison)
        else:
            self.show_placeholder(format_with_nouns(self.session.method, SINGLE_MAP_MESSAGE))

    def _show_comparison(self, map_axes: tuple[MapAxis, MapAxis]) -> None:
        (x_axis, y_axis), axes, method = map_axes, self.plot.axes, self.session.method
        if not len(x_axis.rows):
            self.show_placeholder(
                format_with_nouns(method, "The two maps place no {item} of the same name here.")
            )
            return
        self.map_axes = map_axes
        for axis, map_axis in zip(self._axes.values(), map_axes, strict=True):
            axis.set_map_axis(map_axis)
        axes.set_labels(*map(_format_axis_label, map_axes))
        legend_text = f"{format_count(len(x_axis.rows), method.item_noun)} placed in both"
        axes.set_legend([LegendEntry(legend_text, theme.get_colours().get_series_colour(0), "dot")])
        axes.set_default_range(
            (0, x_axis.boundaries[-1] or 1), (0, y_axis.boundaries[-1] or 1), 0.01
        )
        self._update_selection()

    def _update_selection(self) -> None:
        if self.map_axes:
            self._selected_dots = np.flatnonzero(np.isin(self.map_axes[0].rows, self.session.rows))
            self.plot.axes.request_repaint()

    def _paint_dots(self, painter: QPainter, frame: PlotFrame) -> None:
        if not self.map_axes:
            return
        (x_axis, y_axis), colours = self.map_axes, theme.get_colours()
        x, y = frame.to_pixel_x(x_axis.boundaries), frame.to_pixel_y(y_axis.boundaries)
        pen = painting.create_pen(colours.border)
        painting.draw_lines(painter, (_thin_boundaries(x), y[0], _thin_boundaries(x), y[-1]), pen)
        painting.draw_lines(painter, (x[0], _thin_boundaries(y), x[-1], _thin_boundaries(y)), pen)
        x, y = frame.to_pixel_x(x_axis.position), frame.to_pixel_y(y_axis.position)
        painting.draw_dots(painter, frame, x, y, colours.get_series_colour(0), 4)
        painting.draw_selected_dots(painter, frame, x[self._selected_dots], y[self._selected_dots])

    def _find_dot(self, point: QPointF) -> int | None:
        if not self.map_axes:
            return None
        hit = find_nearest_point(
            self.plot.axes.get_frame(), self.map_axes[0].position, self.map_axes[1].position, point
        )
        return hit[1] if hit else None

    def _get_tooltip(self, point: QPointF) -> str:
        if (dot := self._find_dot(point)) is None or not self.map_axes:
            return ""
        locations = [
            f"{map.name}: {map.groups[map.placements.group[rows[dot]]].name}"
            for map, rows, *_ in self.map_axes
        ]
        return "\n".join([*self.map_axes[0].map.names(self.map_axes[0].rows[[dot]]), *locations])

    def _on_clicked(self, point: QPointF) -> None:
        if (dot := self._find_dot(point)) is not None and self.map_axes:
            self.session.select_rows(self.map_axes[0].rows[[dot]])


def _compare_with(
    map: Map, other: Map | ReferencePositions, group: int | None
) -> tuple[MapAxis, MapAxis]:
    if isinstance(other, Map):
        return compare_maps(map, other, group)
    if group is not None:
        return compare_maps(map, other.to_map(map.method), group)
    reference_axis, map_axis = compare_maps(other.to_map(map.method), map)
    return map_axis, reference_axis


def _format_axis_label(map_axis: MapAxis) -> str:
    return map_axis.map.name + f": {map_axis.names[0]} ({map_axis.map.unit})" * (
        len(map_axis.names) == 1
    )


def _thin_boundaries(pixels: FloatArray) -> FloatArray:
    return pixels[np.abs(np.diff(pixels, prepend=np.inf)) >= MIN_LINE_SPACING]
