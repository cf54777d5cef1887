"""Band comparison: a virtual gel of the selected clones, with their matching bands linked."""

from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtGui import QColor, QPainter

from ui.methods.clones.base import BandsView
from ui.methods.clones.gel_axis import GelAxis, GelScale, format_band
from ui.methods.clones.lane_plot import LanePlot, get_lane_at
from ui.session import Session, SessionChange
from ui.widgets import painting, theme
from ui.widgets.background import LatestTaskRunner
from ui.widgets.controls import ChoiceBox, ElidedLabel, create_label
from ui.widgets.formatting import format_signed
from ui.widgets.legend import LegendEntry
from ui.widgets.painting import PlotFrame
from workbench.compute.jobs import Job
from workbench.core.array_types import (
    BoolArray,
    FloatArray,
    IntArray,
)
from workbench.core.charts import Columns
from workbench.core.datasets import to_text_array
from workbench.core.formatting import format_count, format_percent
from workbench.maps.join_evidence import find_best_pairs, find_doubt_sides
from workbench.maps.model import NO_ROWS, UNPLACED, Map
from workbench.methods.clones.datasets import REPEAT, VECTOR, Fingerprints

if TYPE_CHECKING:
    from workbench.methods.clones.review.analyzer import CloneAnalyzer
    from workbench.methods.clones.review.comparison import CloneComparison

MAP_ORDER, AS_SELECTED, AGAINST_FIRST = "In map order", "As selected", "Each against the first"
ALL_CHANNELS = "All dyes or digests"
LANE_PITCH, LANE_HALF_HEIGHT, MAX_HALF_HEIGHT = 28, 0.26, 20  # pixels; of the pitch; pixels
HOVER_RADIUS = 4  # pixels within which the pointer finds a band
WIDE_BAND_SPACING = 14  # pixels per band above which bands are drawn wider
CROSS_PAIR_COUNT = 20  # best pairs across a join, from which its lanes are taken
SHADE_COUNT = 8  # steps of the colour ramp; one draw call each


class LanePair(NamedTuple):
    upper: int  # lanes
    lower: int
    comparison: "CloneComparison"


class VirtualGel(NamedTuple):
    """The visible lanes."""

    library: Fingerprints
    scale: GelScale
    items: IntArray
    pairs: list[LanePair]
    bands: IntArray  # indices into the library, lane by lane
    lane: IntArray
    x: FloatArray
    kind: IntArray
    matched: BoolArray
    max_weight: float  # the top of the colour scale


def build_virtual_gel(
    analyzer: "CloneAnalyzer", scale: GelScale, items: IntArray, against_first: bool
) -> VirtualGel:
    library, pairs = analyzer.library, []
    for lower in range(1, len(items)):
        upper = 0 if against_first else lower - 1
        pairs.append(
            LanePair(upper, lower, analyzer.compare_clones(int(items[upper]), int(items[lower])))
        )
    lanes = [np.arange(*library.offsets[item : item + 2]) for item in items.tolist()]
    bands = np.concatenate(lanes)
    matched = [NO_ROWS, *(side for *_, comparison in pairs for side in comparison[:2])]
    weights = np.concatenate([[], *(pair.comparison.weights for pair in pairs)])
    return VirtualGel(
        library,
        scale,
        items,
        pairs,
        bands,
        np.arange(len(items)).repeat([len(lane) for lane in lanes]),
        scale.to_position(library.bands[bands], library.channels[bands]),
        analyzer.band_kinds[bands],
        np.isin(bands, np.concatenate(matched)),
        float(weights.max(initial=0.1)),
    )


def add_best_partners(analyzer: "CloneAnalyzer", item: int) -> IntArray:
    """Return the clone between its best and its second-best overlap."""
    links = analyzer.find_links(np.array([item]))
    others = np.where(links.first == item, links.second, links.first)[np.argsort(-links.score)]
    return np.array([*others[:1], item, *others[1:2]], np.int64)


def select_lanes_across_join(
    map: Map, analyzer: "CloneAnalyzer", sides: tuple[IntArray, IntArray]
) -> tuple[IntArray, int]:
    """Return the best pair across a join between the runners-up, and the index of that pair."""
    pairs = find_best_pairs(map, analyzer, sides, CROSS_PAIR_COUNT)
    above, below = (
        list(dict.fromkeys(items.tolist()))[:2] for items in (pairs.first, pairs.second)
    )
    return np.array([*above[::-1], *below], np.int64), len(above) - 1


class BandComparisonView(BandsView):
    name, title = "bands", "Bands"
    observed_changes = SessionChange.EDIT | SessionChange.SELECTION

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.gel: VirtualGel | None = None
        self._scale: GelScale | None = None
        self._items: IntArray = NO_ROWS
        self._focus = 0
        self._pair_runner = LatestTaskRunner(self, self.show_placeholder)
        self._axis = GelAxis()
        self.lanes = LanePlot(LANE_PITCH, bottom=self._axis)
        self.order = ChoiceBox(self.refresh_content, [MAP_ORDER, AS_SELECTED, AGAINST_FIRST])
        self.channel = ChoiceBox(self._show_channel)
        self.explanation = create_label(role="caption", wrap=True)
        self._hint = ElidedLabel(role="muted")
        self.channel.hide()
        self.controls.addWidget(self.order)
        self.controls.addWidget(self.channel)
        self.controls.addWidget(self._hint, 1)
        self.body.addWidget(self.lanes, 1)
        self.body.addWidget(self.explanation)
        self.enable_context_menu(self.lanes.plot)
        self.lanes.page_changed.connect(self._load_gel)
        self.lanes.axes.set_paint_callback(self._paint_gel)
        self.lanes.axes.tooltip_callback = self._get_tooltip
        self.lanes.axes.clicked.connect(self._choose_pair)

    def refresh_content(self) -> None:
        session = self.session
        self._pair_runner.cancel_task()
        if SessionChange.MAP in self.pending_changes:
            self.gel = self._scale = None
        rows, placements = session.rows, session.map.placements
        if self.order.currentText() == MAP_ORDER:
            group = placements.group[rows]
            rows = rows[np.lexsort((placements.middle[rows], group, group == UNPLACED))]
        if SessionChange.SELECTION in self.pending_changes:
            self._focus = 0
        self._items = placements.item[rows]
        self.lanes.set_count(
            len(rows), 0 if SessionChange.SELECTION in self.pending_changes else None
        )
        self._hint.set_full_text("")
        doubt, map, analyzer = session.doubt, session.map, self._analyzer
        is_doubt = doubt and np.array_equal(doubt.rows, session.rows)
        sides = find_doubt_sides(map, doubt) if doubt and is_doubt else None
        if sides and all(map_rows.size for map_rows in sides):
            self._pair_runner.submit_task(
                lambda _: select_lanes_across_join(map, analyzer, sides), self._show_join_lanes
            )
        elif len(rows):
            self._load_gel()
        else:
            self.show_placeholder(
                "Select clones to compare their bands: click one to see it between its best "
                "overlaps, or Ctrl-click or Shift-drag for several."
            )

    def _show_join_lanes(self, lanes: tuple[IntArray, int]) -> None:
        self._items, self._focus = lanes
        self.lanes.set_count(len(self._items), 0)
        self._load_gel()

    def _load_gel(self) -> None:
        analyzer, scale, selected = self._analyzer, self._scale, self._items
        against_first = self.order.currentText() == AGAINST_FIRST and len(selected) > 1
        page, focus = selected[self.lanes.page].copy(), self._focus
        if against_first:
            page[0] = selected[0]

        def build_gel(_: Job) -> tuple[VirtualGel, str]:
            items = add_best_partners(analyzer, int(selected[0])) if len(selected) == 1 else page
            gel = build_virtual_gel(
                analyzer, scale or GelScale.from_library(analyzer.library), items, against_first
            )
            if not gel.pairs:
                return gel, f"No other clone overlaps this one. {analyzer.explain_flaw(items[0])}"
            upper, lower, _comparison = gel.pairs[min(focus, len(gel.pairs) - 1)]
            return gel, analyzer.explain_pair(int(items[upper]), int(items[lower]))

        if len(selected):
            self.submit_task(build_gel, lambda result: self._show_gel(*result))

    def _show_gel(self, gel: VirtualGel, explanation: str) -> None:
        is_new = self._scale is None
        self.gel = gel
        self._scale = self._axis.gel = gel.scale
        self._focus = min(self._focus, max(len(gel.pairs) - 1, 0))
        axes, map, channels = self.lanes.axes, self.session.map, gel.scale.channel_names
        self.channel.set_options([ALL_CHANNELS, *channels])
        self.channel.setVisible(len(channels) > 1)
        axes.setLimits(xMin=0, xMax=len(channels), minXRange=1e-3)
        zoom = axes.viewRange()[0]
        self._show_channel()
        if not is_new:
            axes.setXRange(*zoom, padding=0)
        flaws = map.placements.flaw[map.best_rows[gel.items]].tolist()
        names = [
            f"{name} ({flaw})" if flaw else name
            for name, flaw in zip(map.items[gel.items].tolist(), flaws, strict=True)
        ]
        self.lanes.set_labels("left", range(len(names)), names)
        scores = [
            f"{format_signed(comparison.log_ratio)}   {format_percent(comparison.probability)}"
            for *_, comparison in gel.pairs
        ]
        self.lanes.set_labels(
            "right", [(pair.lower - 0.5 * self._is_linked) for pair in gel.pairs], scores
        )
        axes.set_legend(self._create_legend_keys(gel))
        axes.set_labels("Band size or migration, as in your files", "")
        self._hint.set_full_text(self._format_hint(gel))
        self.explanation.setText(explanation)

    @property
    def _is_linked(self) -> bool:
        return self.order.currentText() != AGAINST_FIRST or len(self._items) <= 2

    def _format_hint(self, gel: VirtualGel) -> str:
        if not gel.pairs:
            return "Scroll to zoom."
        is_single = len(self._items) == 1
        subject = (
            "With its best overlaps." if is_single else f"{format_count(len(self._items), 'lane')}."
        )
        click_hint = " Click a pair to have it explained." * (len(gel.pairs) > 1)
        return f"{subject} Right: log10 ratio and chance of overlap.{click_hint} Scroll to zoom."

    def _create_legend_keys(self, gel: VirtualGel) -> list[LegendEntry]:
        colours = theme.get_colours()
        kinds = {
            VECTOR: LegendEntry("vector", colours.get_series_colour(3)),
            REPEAT: LegendEntry("repeat", colours.warning),
        }
        weights = (
            LegendEntry("Weight of a match: 0", shape="none"),
            LegendEntry(f"{gel.max_weight:.1f}", "", "ramp"),
        )
        return [
            LegendEntry("matched", colours.foreground),
            LegendEntry("not matched", colours.neutral),
            LegendEntry("doublet", colours.get_series_colour(4), "dot"),
            *(key for kind, key in kinds.items() if kind in gel.kind),
            *weights * bool(gel.pairs),
        ]

    def _show_channel(self) -> None:
        if gel := self.gel:
            index = self.channel.currentIndex()
            span = (index - 1, index) if index > 0 else (0, len(gel.scale.channel_names))
            self.lanes.axes.set_default_range(span, (-0.5, len(gel.items) - 0.5), 0)

    def _paint_gel(self, painter: QPainter, frame: PlotFrame) -> None:
        if not (gel := self.gel):
            return
        colours, middles = theme.get_colours(), frame.to_pixel_y(np.arange(len(gel.items)))
        half_height = min(
            LANE_HALF_HEIGHT * (frame.to_pixel_y(1) - frame.to_pixel_y(0)), MAX_HALF_HEIGHT
        )
        if len(gel.pairs) > 1:
            lower = gel.pairs[self._focus].lower
            top, bottom = frame.to_pixel_y(
                np.array([-1, 0] if self._is_linked else [-0.5, 0.5]) + lower
            )
            painting.draw_boxes(
                painter, (0, top, frame.width, bottom), theme.with_opacity(colours.highlight, 0.6)
            )
        painting.draw_boxes(
            painter, (0, middles - half_height, frame.width, middles + half_height), colours.panel
        )
        x, y = np.rint(frame.to_pixel_x(gel.x)), middles[gel.lane]
        visible_count = np.count_nonzero((x >= 0) & (x <= frame.width)) / len(gel.items)
        width = 3 if visible_count * WIDE_BAND_SPACING < frame.width else 2
        for mask, colour in (
            (~gel.matched, colours.neutral),
            (gel.matched, colours.foreground),
            (gel.kind == VECTOR, colours.get_series_colour(3)),
            (gel.kind == REPEAT, colours.warning),
        ):
            left = x[mask] - width // 2
            corners = left, y[mask] - half_height, left + width, y[mask] + half_height
            painting.draw_boxes(painter, corners, colour)
        is_doublet = (np.diff(x) == 0) & (np.diff(gel.lane) == 0)
        painting.draw_dots(
            painter, frame, x[1:][is_doublet], y[1:][is_doublet], colours.get_series_colour(4), 7
        )
        for pair in gel.pairs:
            self._paint_matches(painter, frame, pair, (half_height, width))
        if len(names := gel.scale.channel_names) > 1:
            edges = frame.to_pixel_x(np.arange(len(names)))
            painting.draw_lines(
                painter, (edges[1:], 0, edges[1:], frame.height), painting.create_pen(colours.muted)
            )
            visible = frame.to_pixel_x(np.arange(len(names)) + 1) > 20
            tops, shown = np.full(len(names), 8), np.array(names)[visible].tolist()
            painting.draw_labels(
                painter, frame, np.maximum(edges[visible], 0) + 2, tops[visible], shown
            )

    def _paint_matches(
        self, painter: QPainter, frame: PlotFrame, pair: LanePair, size: tuple[float, int]
    ) -> None:
        """Paint links to the lane above, or stubs when comparing against the first lane."""
        assert self.gel
        library, scale, (half, width) = self.gel.library, self.gel.scale, size
        above, below = (
            np.rint(
                frame.to_pixel_x(scale.to_position(library.bands[side], library.channels[side]))
            )
            + width % 2 / 2
            for side in pair.comparison[:2]
        )
        bottom = frame.to_pixel_y(pair.lower) - half - 1.5
        top = frame.to_pixel_y(pair.lower - 1) + half + 1.5
        if not self._is_linked:
            top = (top + bottom) / 2
        steps = np.rint(np.clip(pair.comparison.weights / self.gel.max_weight, 0, 1) * SHADE_COUNT)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for step in np.unique(steps):
            shade = theme.get_colours().to_rgba(np.array([0.15 + 0.85 * step / SHADE_COUNT]))[0]
            ends = above[steps == step], top, below[steps == step], bottom
            painting.draw_lines(
                painter, ends, painting.create_pen(QColor(*shade.tolist()), width / 2 + 0.3)
            )
        painter.restore()

    def _get_pair_at(self, y: float) -> int | None:
        assert self.gel
        return get_lane_at(y - (0.5 if self._is_linked else 1), len(self.gel.pairs))

    def _choose_pair(self, point: QPointF) -> None:
        if self.gel and (pair := self._get_pair_at(point.y())) is not None:
            self._focus = pair
            self._load_gel()

    def _get_tooltip(self, point: QPointF) -> str:
        gel, frame = self.gel, self.lanes.axes.get_frame()
        if not gel or (lane := get_lane_at(point.y(), len(gel.items))) is None:
            return ""
        distance = np.where(
            gel.lane == lane, abs(frame.to_pixel_x(gel.x) - frame.to_pixel_x(point.x())), np.inf
        )
        names = self.session.map.items[gel.items]
        if distance.min(initial=np.inf) > HOVER_RADIUS:
            return f"{names[lane]}: {format_count(int(np.sum(gel.lane == lane)), 'band')}"
        nearest, library = int(distance.argmin()), gel.library
        describe_band = partial(format_band, library)
        kinds = {VECTOR: "A vector band: it is ignored.", REPEAT: "Common, as a repeat's band is."}
        lines = [
            f"{names[lane]}: {describe_band(gel.bands[nearest])}",
            kinds.get(gel.kind[nearest], ""),
        ]
        for upper, lower, comparison in gel.pairs:
            first, second = comparison.first_bands, comparison.second_bands
            for own_bands, partner_bands, partner in (
                (first, second, lower),
                (second, first, upper),
            ):
                lines += [
                    f"Matches {describe_band(partner_bands[match])} of {names[partner]}, "
                    f"with weight {comparison.weights[match]:.2f}"
                    for match in np.flatnonzero(own_bands == gel.bands[nearest])
                ]
        return "\n".join(filter(None, lines))

    def get_table(self) -> Columns | None:
        """Return the matches of the visible lanes."""
        if not (gel := self.gel) or not gel.pairs:
            return None
        library, names = gel.library, self.session.map.items[gel.items]
        uppers, lowers, comparisons = zip(*gel.pairs, strict=True)
        first, second, weights = (
            np.concatenate([comparison[n] for comparison in comparisons]) for n in range(3)
        )
        counts = [len(comparison.weights) for comparison in comparisons]
        return {
            "name": names[np.repeat(uppers, counts)],
            "band": library.bands[first],
            "other": names[np.repeat(lowers, counts)],
            "other_band": library.bands[second],
            "channel": to_text_array(library.channel_names)[library.channels[first]],
            "weight": weights,
        }
