"""The whole genome as a circle, with its copy number and its variants."""

import math
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainter

from ui.session import Session, SessionChange
from ui.views.base import View
from ui.widgets import painting, theme
from ui.widgets.controls import ElidedLabel
from ui.widgets.legend import LegendEntry
from ui.widgets.painting import PlotFrame
from ui.widgets.plot import Plot
from workbench.compute.jobs import Job
from workbench.core.array_types import FloatArray
from workbench.methods.optical.datasets import format_contig_title
from workbench.methods.optical.plugin import has_variants, is_alignment, is_assembly
from workbench.methods.optical.review.variants.report import describe_variant, format_variant_counts
from workbench.methods.optical.variants import records

if TYPE_CHECKING:
    from workbench.methods.optical.review.alignment.analyzer import AlignmentAnalyzer
    from workbench.methods.optical.review.variants.overview import GenomeOverview

# Radii are fractions of the outer one. A kind has a ring, and the index of a series colour.
CONTIG_RADIUS, COPY_RADII, CHORD_RADIUS, RING_WIDTH = 0.98, (0.66, 0.94), 0.42, 0.045
KIND_STYLES = {
    records.INSERTION: (0.62, 2),
    records.DELETION: (0.57, 1),
    records.DUPLICATION: (0.52, 0),
    records.INVERSION: (0.47, 4),
    records.TRANSLOCATION: (CHORD_RADIUS, 3),
}
LABEL_MARGIN, PICK_DISTANCE = 18, 6  # pixels
MAX_LABELLED_CONTIGS = 60
REVEALED_BP = 300e3  # on each side of a clicked position


class GenomeView(View):
    name, title = "genome", "Genome"
    observed_changes = SessionChange.EDIT

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.overview: GenomeOverview | None = None
        self.summary = ElidedLabel(role="muted")
        self.controls.addWidget(self.summary, 1)
        self.axes = self.add_plot(
            Plot(), self._paint_circle, self._describe_point, self._show_point
        )
        self.axes.setMouseEnabled(False, False)
        for side in ("left", "bottom"):
            self.axes.hideAxis(side)
        self.axes.set_default_range((0, 1), (0, 1), 0)

    @classmethod
    def supports_map(cls, session: Session) -> bool:
        return has_variants(session.map)

    def refresh_content(self) -> None:
        map, analyzer = self.session.map, cast("AlignmentAnalyzer", self.session.analyzer)

        def compute_overview(job: Job) -> "GenomeOverview":
            from workbench.methods.optical.review.variants.overview import build_overview

            variants = analyzer.get_variants(map, job)
            coverage = analyzer.get_coverage(map) if is_alignment(map) else None
            return build_overview(variants, map, analyzer.reference, coverage)

        self.submit_task(compute_overview, self._show_overview)

    def _show_overview(self, overview: "GenomeOverview") -> None:
        self.overview = overview
        colours = theme.get_colours()
        entries = [
            LegendEntry(kind, colours.get_series_colour(colour), "line")
            for kind, (_, colour) in KIND_STYLES.items()
        ]
        if len(overview.copy_angles):
            entries += [
                LegendEntry(f"copies, 0 to {2 * overview.ploidy} outwards", colours.neutral, "dot"),
                LegendEntry("gain or loss", colours.bad, "dot"),
            ]
        self.axes.set_legend(entries)
        counts = format_variant_counts(overview.variants)
        hint = " Click to go there." * (not is_assembly(self.session.map))
        self.summary.set_full_text(f"Variants that are not rejected: {counts}.{hint}")
        self.axes.request_repaint()

    def to_pixels(self, angles: Any, radii: Any) -> tuple[Any, Any]:
        frame = self.axes.get_frame()
        scale = min(frame.width, frame.height) / 2 - LABEL_MARGIN
        x, y = scale * radii * np.sin(angles), -scale * radii * np.cos(angles)
        return frame.width / 2 + x, frame.height / 2 + y

    def _paint_circle(self, painter: QPainter, frame: PlotFrame) -> None:
        if overview := self.overview:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._draw_contigs(painter, overview)
            self._draw_copies(painter, frame, overview)
            self._draw_variants(painter, overview)

    def _draw_arcs(self, painter: QPainter, angles: FloatArray, radius: float, pen: Any) -> None:
        steps = np.append(np.linspace(0, 1, 3 + 200 // len(angles)), np.nan)
        points = (angles[:, :1] + np.diff(angles) * steps).ravel()
        painting.draw_curve(painter, *self.to_pixels(points, radius), pen)

    def _draw_contigs(self, painter: QPainter, overview: "GenomeOverview") -> None:
        colours, angles = theme.get_colours(), overview.contig_angles
        self._draw_arcs(painter, angles, CONTIG_RADIUS, painting.create_pen(colours.muted, 5))
        if len(angles) <= MAX_LABELLED_CONTIGS:
            for angle, name in zip(angles.mean(axis=1).tolist(), overview.names, strict=True):
                x, y = self.to_pixels(angle, 1)
                x, y = x + 6 * math.sin(angle), y - 9 * math.cos(angle)
                label, align = name.removeprefix("chr")[:20], (1 - math.sin(angle)) / 2
                painting.draw_text(painter, x, y, label, colours.foreground, align)

    def _draw_copies(self, painter: QPainter, frame: PlotFrame, overview: "GenomeOverview") -> None:
        if not len(overview.copy_angles):
            return
        colours, copy_range = theme.get_colours(), [0, 2 * overview.ploidy]
        for radius in np.linspace(*COPY_RADII, 3).tolist():
            pen = painting.create_pen(colours.border)
            self._draw_arcs(painter, overview.contig_angles, radius, pen)
        radii = np.interp(overview.measured_copies, copy_range, COPY_RADII)
        is_changed = np.abs(overview.called_copies - overview.ploidy) > 0.1
        for mask, colour in ((~is_changed, colours.neutral), (is_changed, colours.bad)):
            x, y = self.to_pixels(overview.copy_angles[mask], radii[mask])
            painting.draw_dots(painter, frame, x, y, colour, 3)

    def _draw_variants(self, painter: QPainter, overview: "GenomeOverview") -> None:
        kinds = np.array([variant.kind for variant in overview.variants], str)
        for kind, (radius, colour) in KIND_STYLES.items():
            angles = overview.variant_angles[kinds == kind]
            width = 2 if len(angles) < 100 else 1
            pen = painting.create_pen(theme.get_colours().get_series_colour(colour), width)
            if kind == records.TRANSLOCATION:
                # Quadratic Bézier curves with the centre as their control point.
                steps = np.append(np.linspace(0, 1, 24), np.nan)
                x, y = (
                    centre + (ends - centre) @ np.array([(1 - steps) ** 2, steps**2])
                    for centre, ends in zip(
                        self.to_pixels(0, 0), self.to_pixels(angles, radius), strict=True
                    )
                )
                painting.draw_curve(painter, x.ravel(), y.ravel(), pen)
            else:
                middles = angles.mean(axis=1)
                ends = (
                    *self.to_pixels(middles, radius),
                    *self.to_pixels(middles, radius - RING_WIDTH),
                )
                painting.draw_lines(painter, ends, pen)

    def _locate_point(self, point: QPointF) -> tuple[float, records.Variant | None] | None:
        """Return the angle at `point` and the variant there, or None outside the circle."""
        if not (overview := self.overview):
            return None
        frame = self.axes.get_frame()
        x, y = frame.to_pixel_x(point.x()), frame.to_pixel_y(point.y())
        radii = [KIND_STYLES.get(entry.kind, (np.inf,))[0] for entry in overview.variants]
        ends_x, ends_y = self.to_pixels(
            overview.variant_angles, np.reshape(radii, (-1, 1)) - RING_WIDTH / 2
        )
        distances = np.nan_to_num(np.hypot(ends_x - x, ends_y - y), nan=np.inf)
        if distances.min(initial=np.inf) < PICK_DISTANCE:
            row, side = np.unravel_index(distances.argmin(), distances.shape)
            return float(overview.variant_angles[row, side]), overview.variants[row]
        x, y = x - frame.width / 2, y - frame.height / 2
        is_inside = math.hypot(x, y) < min(frame.width, frame.height) / 2
        return (math.atan2(x, -y) % math.tau, None) if is_inside else None

    def _describe_point(self, point: QPointF) -> str:
        if not self.overview or not (location := self._locate_point(point)):
            return ""
        contig, bp = self.overview.locate_angle(location[0])
        position = f"{format_contig_title(self.overview.names[contig])} at {bp / 1e6:,.2f} Mb"
        return position + (f"\n{describe_variant(location[1])}" if location[1] else "")

    def _show_point(self, point: QPointF) -> None:
        if not self.overview or not (location := self._locate_point(point)):
            return
        if not is_assembly(self.session.map):  # An assembly's groups are not the reference's.
            contig, bp = self.overview.locate_angle(location[0])
            self.session.show_group(contig)
            self.session.reveal_requested.emit(bp - REVEALED_BP, bp + REVEALED_BP)
        if location[1] and len(location[1].supporting):
            self.session.select_items(location[1].supporting)
