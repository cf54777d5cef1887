"""One molecule, consensus map or contig against all the reference pieces that it matches."""

from typing import TYPE_CHECKING, cast

import numpy as np
from PySide6.QtGui import QPainter

from ui.session import Session, SessionChange
from ui.views.base import View
from ui.widgets import painting, theme
from ui.widgets.controls import ElidedLabel
from ui.widgets.legend import LegendEntry
from ui.widgets.painting import PlotFrame
from ui.widgets.plot import Plot
from workbench.core.array_types import FloatArray
from workbench.core.charts import Columns
from workbench.core.formatting import format_count
from workbench.methods.optical.datasets import format_contig_title
from workbench.methods.optical.plugin import is_alignment, is_assembly, is_assembly_with_reference

if TYPE_CHECKING:
    from workbench.methods.optical.review.alignment.analyzer import AlignmentAnalyzer
    from workbench.methods.optical.review.assembly.analyzer import OpticalAssemblyAnalyzer
    from workbench.methods.optical.review.pieces import PieceLayout, ReferencePiece

BAR_HALF_HEIGHT, LABEL_HEIGHT = 7, 20  # pixels
FORWARD_COLOUR, REVERSED_COLOUR = 0, 5  # indices of series colours


class PiecesView(View):
    name, title = "pieces", "Pieces"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.piece_layout: PieceLayout | None = None
        self.summary = ElidedLabel(role="muted")
        self.controls.addWidget(self.summary, 1)
        self.axes = self.add_plot(Plot(), self._paint_layout)
        self.axes.setMouseEnabled(y=False)
        self.axes.hideAxis("left")

    @classmethod
    def supports_map(cls, session: Session) -> bool:
        return is_alignment(session.map) or is_assembly_with_reference(session.map)

    def get_table(self) -> Columns | None:
        return self.piece_layout.to_columns() if self.piece_layout else None

    def refresh_content(self) -> None:
        session, map = self.session, self.session.map
        analyzer = cast("AlignmentAnalyzer | OpticalAssemblyAnalyzer", session.analyzer)
        if is_assembly(map):
            if self.pending_changes == SessionChange.SELECTION:
                return
            index = session.group if session.group in map.groups else None
        else:
            index = int(map.placements.item[session.rows[0]]) if len(session.rows) else None
        if index is None:
            subject = "contig" if is_assembly(map) else "molecule or a consensus map"
            self.show_placeholder(f"Select a {subject} to see all that it matches.")
        else:
            self.submit_task(
                lambda job: analyzer.build_piece_layout(map, index, job), self._show_layout
            )

    def show_placeholder(self, text: str) -> None:
        super().show_placeholder(text)
        self.piece_layout = None
        self.summary.set_full_text("")

    def _show_layout(self, layout: "PieceLayout") -> None:
        self.piece_layout = layout
        colours = theme.get_colours()
        self.summary.set_full_text(
            f"Map {layout.name}, in the middle, matches "
            f"{format_count(len(layout.pieces), 'piece')} of the reference."
        )
        self.axes.set_legend(
            [
                LegendEntry("same direction", colours.get_series_colour(FORWARD_COLOUR), "line"),
                LegendEntry("reversed", colours.get_series_colour(REVERSED_COLOUR), "line"),
            ]
        )
        self.axes.set_labels(f"Position on map {layout.name} (kb)", "")
        ends = np.concatenate([[0, layout.length], *(piece.sites for piece in layout.pieces)])
        self.axes.set_default_range((ends.min() / 1000, ends.max() / 1000), (0, 1))
        self.axes.request_repaint()

    def _paint_layout(self, painter: QPainter, frame: PlotFrame) -> None:
        if not (layout := self.piece_layout):
            return
        middle, margin = frame.height / 2, LABEL_HEIGHT + BAR_HALF_HEIGHT
        label_x, label_y = [], []
        for index, piece in enumerate(layout.pieces):
            side = 1 if index % 2 else -1  # Neighbours alternate, since they may overlap.
            y = middle + side * (middle - margin)
            colour = theme.get_colours().get_series_colour(
                FORWARD_COLOUR if piece.strand > 0 else REVERSED_COLOUR
            )
            ends = (
                frame.to_pixel_x(piece.matched_query_sites / 1000),
                middle + side * BAR_HALF_HEIGHT,
                frame.to_pixel_x(piece.matched_sites / 1000),
                y - side * BAR_HALF_HEIGHT,
            )
            painting.draw_lines(painter, ends, painting.create_pen(theme.with_opacity(colour, 0.6)))
            bounds = np.array([piece.matched_sites.min(), piece.matched_sites.max()])
            _draw_map(painter, frame, bounds, piece.sites, y)
            left, right = frame.to_pixel_x(bounds / 1000)
            label_x.append(max(left, min(right, 0)))
            label_y.append(y + side * (BAR_HALF_HEIGHT + LABEL_HEIGHT / 2))
        _draw_map(painter, frame, np.array([0, layout.length]), layout.sites, middle)
        painting.draw_labels(painter, frame, label_x, label_y, map(_format_label, layout.pieces))


def _format_label(piece: "ReferencePiece") -> str:
    start, end = piece.reference_range
    return f"{format_contig_title(piece.sequence)}: {start / 1e6:,.2f}–{end / 1e6:,.2f} Mb"


def _draw_map(
    painter: QPainter, frame: PlotFrame, bounds: FloatArray, sites: FloatArray, y: float
) -> None:
    colours, top, bottom = theme.get_colours(), y - BAR_HALF_HEIGHT, y + BAR_HALF_HEIGHT
    left, right = frame.to_pixel_x(bounds / 1000)
    edge = painting.create_pen(colours.muted)
    painting.draw_boxes(painter, (left, top, right, bottom), colours.panel, edge)
    x = frame.to_pixel_x(sites / 1000)
    painting.draw_lines(painter, (x, top, x, bottom), painting.create_pen(colours.foreground))
