"""The genome overview: anchored, conflicting and unplaced contigs."""

from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainter

from ui.methods.anchoring.base import create_state_keys, get_anchoring_result, paint_contigs
from ui.session import Session, SessionChange
from ui.views.base import View
from ui.widgets import painting, theme
from ui.widgets.legend import LegendEntry
from ui.widgets.painting import PlotFrame
from ui.widgets.plot import Plot
from workbench.core.array_types import FloatArray, IntArray
from workbench.maps.model import UNPLACED, Map
from workbench.methods.anchoring.result import layouts
from workbench.methods.anchoring.result.anchoring_result import AnchoringResult
from workbench.methods.anchoring.review.link_geometry import IN_CONFLICT, classify_rows

MB = 1e6
BAR_FRACTION = 0.62  # of a line's height
MAX_BAR_PIXELS = 18  # height
MAX_NAME_LENGTH = 24  # characters
MAX_NAMED_LINES = 40  # further unanchored scaffolds share lines, as unplaced contigs do


class GenomeOverview(NamedTuple):
    """One entry for each placement. A line holds one scaffold, or several small ones."""

    map: Map
    rows: IntArray
    line: FloatArray
    start: FloatArray  # Mb
    end: FloatArray
    names: list[str]  # of the lines
    headline: str


def build_genome_overview(map: Map, result: AnchoringResult) -> GenomeOverview:
    placements, anchored = map.placements, result.find_anchored_groups(map)
    ranked = sorted(
        map.groups,
        key=lambda key: (not anchored[key], 0 if anchored[key] else -map.get_extent(key)[1]),
    )
    line_count = max(sum(anchored.values()), MAX_NAMED_LINES)
    lengths = (placements.extra["last_base"] - placements.extra["first_base"] + 1) / MB
    names = [map.groups[key].name for key in ranked[:line_count]]
    parts = [
        (map.rows(key), np.full(len(map.rows(key)), line), placements.start[map.rows(key)] / MB)
        for line, key in enumerate(ranked[:line_count])
    ]
    unplaced = layouts.list_unplaced_rows(map)
    width = max(
        [map.get_extent(key)[1] / MB for key in ranked[:line_count]] + [lengths[unplaced].sum() / 8]
    )
    small = np.concatenate([unplaced[:0], *(map.rows(key) for key in ranked[line_count:])])
    for name, rows in (("others", small), ("unplaced", unplaced[np.argsort(-lengths[unplaced])])):
        if len(rows):
            line, start = np.divmod(np.cumsum(lengths[rows]) - lengths[rows], width)
            parts.append((rows, len(names) + line, start))
            names += [name] + [""] * int(line[-1])
    rows, line, start = (np.concatenate(column) for column in zip(*parts, strict=True))
    on_chromosome = np.isin(placements.group[rows], [key for key in anchored if anchored[key]])
    location = "on chromosomes" if on_chromosome.any() else "in scaffolds"
    placed = on_chromosome if on_chromosome.any() else placements.group[rows] != UNPLACED
    total = lengths[rows].sum()
    headline = f"{lengths[rows][placed].sum() / total:.1%} of {total:,.1f} Mb {location}"
    return GenomeOverview(map, rows, line, start, start + lengths[rows], names, headline)


class GenomeView(View):
    name, title = "genome", "Genome"
    observed_changes = SessionChange.EDIT | SessionChange.SELECTION | SessionChange.GROUP

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.genome: GenomeOverview | None = None
        self.plot = Plot("Position (Mb)")
        axes = self.add_plot(
            self.plot, self._paint_genome, self._format_tooltip, self._select_contig
        )
        axes.invertY()

    def refresh_content(self) -> None:
        map, result = self.session.map, get_anchoring_result(self.session)
        if not self.genome or self.genome.map is not map or self.message:
            self.submit_task(lambda _: build_genome_overview(map, result), self._show_overview)
        self.plot.axes.request_repaint()

    def _show_overview(self, genome: GenomeOverview) -> None:
        self.genome, axes, longest = genome, self.plot.axes, genome.end.max()
        axes.set_legend(
            [*create_state_keys(), LegendEntry("unplaced", theme.get_colours().neutral)],
            genome.headline,
        )
        axes.set_default_range(
            (-0.005 * longest, 1.01 * longest), (-0.5, len(genome.names) - 0.5), 0
        )
        axes.getAxis("left").setTicks(
            [[(n, name[:MAX_NAME_LENGTH]) for n, name in enumerate(genome.names)]]
        )
        axes.request_repaint()

    def _paint_genome(self, painter: QPainter, frame: PlotFrame) -> None:
        if not (genome := self.genome):
            return
        colours = theme.get_colours()
        map = genome.map
        pitch = frame.to_pixel_y(1) - frame.to_pixel_y(0)
        half, y = min(pitch * BAR_FRACTION, MAX_BAR_PIXELS) / 2, frame.to_pixel_y(genome.line)
        corners = np.stack(
            [frame.to_pixel_x(genome.start), y - half, frame.to_pixel_x(genome.end), y + half]
        )
        states, groups = classify_rows(map, genome.rows), map.placements.group[genome.rows]
        current_lines = np.unique(y[groups == self.session.group])
        painting.draw_boxes(
            painter,
            (0, current_lines - pitch / 2, frame.width, current_lines + pitch / 2),
            colours.highlight,
        )
        unplaced = (groups == UNPLACED) & (states != IN_CONFLICT)
        left, top, right, bottom = corners[:, unplaced]
        painting.draw_boxes(
            painter, (left, top, right - (right - left > 3), bottom), colours.neutral
        )
        selected = np.isin(genome.rows, self.session.rows)
        paint_contigs(painter, list(corners), np.where(unplaced, -1, states), selected)

    def _find_row(self, point: QPointF) -> int | None:
        if not (genome := self.genome):
            return None
        x, on_line = point.x(), genome.line == round(point.y())
        inside = np.flatnonzero(on_line & (genome.start <= x) & (x <= genome.end))
        return int(genome.rows[inside[0]]) if len(inside) else None

    def _format_tooltip(self, point: QPointF) -> str:
        row = self._find_row(point)
        return self.genome.map.names(np.array([row]))[0] if self.genome and row is not None else ""

    def _select_contig(self, point: QPointF) -> None:
        if (row := self._find_row(point)) is not None:
            self.session.select_rows([row])
