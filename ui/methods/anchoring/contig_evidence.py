"""The view of each map's evidence along one contig, with the proposed break point."""

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainter

from ui.methods.anchoring.base import get_anchoring_result
from ui.session import Session, SessionChange
from ui.views.base import View
from ui.widgets import painting, theme
from ui.widgets.controls import create_button, create_label
from ui.widgets.legend import LegendEntry
from ui.widgets.painting import PlotFrame
from ui.widgets.plot import Plot
from workbench.methods.anchoring.model.links import EvidenceLinks
from workbench.methods.anchoring.model.statistics import encode_key_tuples, iter_groups
from workbench.methods.anchoring.review import curation
from workbench.methods.anchoring.review.descriptions import format_group_name, format_map_position
from workbench.methods.anchoring.review.link_geometry import (
    Connectors,
    ContigEvidence,
    SourceConnectors,
    collect_contig_evidence,
)

KB = 1000
EMPTY_MESSAGE = (
    "Select a contig, or a conflict in the review queue, to see what each map says of it."
)
HINT = "Click to choose a break point."


class ContigEvidenceView(View):
    name, title = "contig-evidence", "Contig evidence"
    observed_changes = SessionChange.EDIT | SessionChange.SELECTION | SessionChange.DOUBT

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.contig_evidence: ContigEvidence | None = None
        self.break_after: int | None = None  # in bases
        self.plot = Plot()
        self._hint = create_label(HINT, "muted")
        self.break_button = create_button(
            "Break here", self._break_contig, "Its shorter part goes where it fits best."
        )
        axes = self.plot.axes
        axes.hideAxis("left")
        axes.setMouseEnabled(y=False)
        axes.set_paint_callback(self._paint_lanes)
        axes.clicked.connect(self._choose_break_point)
        self.controls.addWidget(self._hint, 1)
        self.controls.addWidget(self.break_button)
        self.body.addWidget(self.plot)

    def refresh_content(self) -> None:
        map, rows, result = self.session.map, self.session.rows, get_anchoring_result(self.session)
        self.break_button.setEnabled(False)
        if len(rows):
            self.submit_task(
                lambda _: collect_contig_evidence(map, result, int(rows[0])), self._show_evidence
            )
        else:
            self.show_placeholder(EMPTY_MESSAGE)

    def _show_evidence(self, contig: ContigEvidence) -> None:
        if contig is not self.contig_evidence:
            doubt, proposed = self.session.doubt, contig.breakpoints[:, 0].tolist()
            in_doubt = [
                position for position in proposed if doubt and f"base {position:,}" in doubt.names
            ]
            self.contig_evidence = contig
            self.break_after = next(iter(in_doubt + proposed), None)
        axes, colours = self.plot.axes, theme.get_colours()
        axes.set_labels(f"Position in {contig.name} (kb)", "")
        keys = [
            LegendEntry("speaks for its place", colours.get_series_colour(0)),
            LegendEntry("leads elsewhere", colours.bad),
        ]
        axes.set_legend(
            [*keys, LegendEntry("break point", colours.foreground, "dashed")], contig.name
        )
        axes.set_default_range((contig.start / KB, contig.end / KB), (0, 1), 0.01)
        self._show_break_point()

    def _choose_break_point(self, point: QPointF) -> None:
        if (
            self.contig_evidence
            and self.contig_evidence.start
            < (after := round(point.x() * KB))
            < self.contig_evidence.end
        ):
            self.break_after = after
            self._show_break_point()

    def _show_break_point(self) -> None:
        has_break_point = self.break_after is not None
        self.break_button.setText(
            f"Break after base {self.break_after:,}" if has_break_point else "Break here"
        )
        self.break_button.setEnabled(has_break_point and not self.session.project.read_only)
        self.plot.axes.request_repaint()

    def _break_contig(self) -> None:
        assert self.contig_evidence and self.break_after is not None
        row = self.contig_evidence.row
        after = self.break_after
        result = get_anchoring_result(self.session)
        self.break_button.setEnabled(False)
        self.session.apply_edit(lambda map: curation.break_contig(map, result, row, after))

    def _paint_lanes(self, painter: QPainter, frame: PlotFrame) -> None:
        if not (contig := self.contig_evidence) or not self.session.has_analyzer:
            return
        frame = frame._replace(left=frame.left * KB, right=frame.right * KB)
        colours = theme.get_colours()
        links = get_anchoring_result(self.session).links
        lane_height = frame.height / len(contig.sources)
        low, high = frame.to_pixel_x(contig.breakpoints[:, 1:].T)
        painting.draw_boxes(painter, (low, 0, high, frame.height), colours.highlight)
        for index, source_links in enumerate(contig.sources):
            top = index * lane_height
            painting.draw_lines(
                painter, (0, top, frame.width, top), painting.create_pen(colours.border)
            )
            _paint_lane(painter, frame, source_links, links, top, lane_height)
        if self.break_after is not None:
            x = frame.to_pixel_x(self.break_after)
            painting.draw_lines(
                painter, (x, 0, x, frame.height), painting.create_pen(colours.foreground, 1.5, True)
            )


def _paint_lane(
    painter: QPainter,
    frame: PlotFrame,
    source_links: SourceConnectors,
    links: EvidenceLinks,
    top: float,
    lane_height: float,
) -> None:
    """Paint the map's name and each group that the contig is linked to, with its range."""
    colours, connectors = theme.get_colours(), source_links.connectors
    title = source_links.source.name + ": no link" * (not len(connectors))
    labels = [(0.0, title)]
    title_width = painter.fontMetrics().horizontalAdvance(title) + 14
    high, low = top + min(20, lane_height / 2), top + lane_height - 7
    subsets = [
        rows
        for _, rows in iter_groups(
            encode_key_tuples(connectors.group, connectors.concordant * 1)[0]
        )
    ]
    for subset in (connectors.select_rows(rows) for rows in sorted(subsets, key=len, reverse=True)):
        x = frame.to_pixel_x(subset.x)
        colour = colours.get_series_colour(0) if subset.concordant[0] else colours.bad
        if source_links.source.is_genetic:
            fraction = (subset.map_position - connectors.map_position.min() + 0.5) / (
                np.ptp(connectors.map_position) + 1
            )
            painting.draw_dots(painter, frame, x, low - fraction * (low - high), colour, 7)
        else:
            middle = (high + low) / 2 + 1
            painting.draw_boxes(painter, (x[0], middle - 2, x[-1], middle + 2), colour)
            painting.draw_lines(
                painter, (x, middle - 6, x, middle + 6), painting.create_pen(colour)
            )
        text = _format_range(subset, links)
        max_x = frame.width - painter.fontMetrics().horizontalAdvance(text) - 6
        labels.append((min(max(x[0], title_width), max_x), text))
    label_positions, names = zip(*labels, strict=True)
    painting.draw_labels(
        painter, frame, label_positions, np.full(len(label_positions), top + 9), names
    )


def _format_range(connectors: Connectors, links: EvidenceLinks) -> str:
    ends = dict.fromkeys(
        format_map_position(links, connectors.group[0], position)
        for position in connectors.map_position[[0, -1]]
    )
    return f"{format_group_name(links, connectors.group[0])}: {' to '.join(ends)}"
