"""The overlap graph around the selection."""

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QPainter

from ui.session import Session, SessionChange
from ui.views.base import View
from ui.widgets import painting, theme
from ui.widgets.chart import find_nearest_point
from ui.widgets.controls import create_label
from ui.widgets.formatting import format_with_nouns
from ui.widgets.legend import LegendEntry
from ui.widgets.painting import PlotFrame
from ui.widgets.plot import Plot
from workbench.core.array_types import BoolArray
from workbench.core.charts import Columns
from workbench.maps.model import UNPLACED
from workbench.maps.neighbourhoods import Neighbourhood, build_neighbourhood

MAX_LEGEND_GROUPS = 6
HINT_TEXT = "A good {group} is one chain. A fork or a lone bridge points to a chimera or a repeat."


class OverlapGraphView(View):
    name, title = "graph", "Graph"
    observed_changes = SessionChange.SELECTION | SessionChange.EDIT

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.graph: Neighbourhood | None = None
        self.plot = Plot()
        self._caption = create_label(role="caption", wrap=True)
        for side in ("left", "bottom"):
            self.plot.axes.hideAxis(side)
        self.add_plot(self.plot, self._paint_graph, self._get_tooltip, self._on_clicked)
        self.body.addWidget(self._caption)

    def get_table(self) -> Columns | None:
        if not (graph := self.graph):
            return None
        names = graph.map.items[graph.items]
        return {
            "name": names[graph.links.first],
            "other": names[graph.links.second],
            "score": graph.links.score,
            "in_the_map": graph.satisfied,
        }

    def refresh_content(self) -> None:
        session = self.session
        map, analyzer, items = session.map, session.analyzer, session.selected_items
        if not len(items):
            self.show_placeholder(
                format_with_nouns(session.method, "Select a {item} to see what it is linked to.")
            )
            return

        def build_graph(_: object) -> tuple[Neighbourhood, str]:
            explanation = (
                analyzer.explain_pair(*items.tolist())
                if len(set(items[:3])) == 2 == len(items)
                else ""
            )
            return build_neighbourhood(map, analyzer, items), explanation

        self.submit_task(build_graph, lambda result: self._show_graph(*result))

    def _show_graph(self, graph: Neighbourhood, explanation: str) -> None:
        self.graph = graph
        method = self.session.method
        if not len(graph.links.score):
            self.show_placeholder(
                explanation
                or format_with_nouns(method, "No other {item} is linked to the selection.")
            )
            return
        names = {group_id: group.name for group_id, group in graph.map.groups.items()} | {
            UNPLACED: "unplaced"
        }
        entries = [
            LegendEntry(names[group_id], colour, "dot")
            for group_id, colour in self._get_group_colours().items()
        ]
        entries = entries[:MAX_LEGEND_GROUPS] + [
            LegendEntry(text, colour, shape)  # type: ignore[arg-type]
            for text, colour, shape, mask in self._get_edge_styles()
            if mask.any()
        ]
        self.plot.axes.set_legend(entries)
        self.plot.axes.set_default_range((-0.03, 1.08), (-0.06, 1.06), 0)
        self.plot.axes.request_repaint()
        self._caption.setText(explanation or format_with_nouns(method, HINT_TEXT))

    def _get_group_colours(self) -> dict[int, str]:
        assert self.graph
        colours = theme.get_colours()
        placed = [group for group in dict.fromkeys(self.graph.groups.tolist()) if group != UNPLACED]
        unplaced = {UNPLACED: colours.neutral} if UNPLACED in self.graph.groups else {}
        return {
            group: colours.get_series_colour(index) for index, group in enumerate(placed)
        } | unplaced

    def _get_edge_styles(self) -> list[tuple[str, str, str, BoolArray]]:
        assert self.graph
        colours, honoured, strong = theme.get_colours(), self.graph.satisfied, self.graph.strong
        return [
            ("link within the map", colours.neutral, "line", honoured),
            ("weak link, not used", colours.warning, "dashed", ~honoured & ~strong),
            ("strong link, not used", colours.bad, "line", ~honoured & strong),
        ]

    def _paint_graph(self, painter: QPainter, frame: PlotFrame) -> None:
        if not (graph := self.graph):
            return
        colours, x, y = theme.get_colours(), frame.to_pixel_x(graph.x), frame.to_pixel_y(graph.y)
        first, second, _ = graph.links
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        direct = (first < graph.seed_count) | (second < graph.seed_count)
        for _, colour, shape, mask in self._get_edge_styles():
            for edges, opacity in ((mask & ~direct, 0.4), (mask & direct, 1)):
                sources, targets = first[edges], second[edges]
                pen = painting.create_pen(theme.with_opacity(colour, opacity), 1, shape == "dashed")
                painting.draw_lines(painter, (x[sources], y[sources], x[targets], y[targets]), pen)
        painting.draw_dots(
            painter, frame, x[: graph.seed_count], y[: graph.seed_count], colours.foreground, 16
        )
        for group, colour in self._get_group_colours().items():
            painting.draw_dots(
                painter, frame, x[graph.groups == group], y[graph.groups == group], colour, 10
            )
        label_count = len(x) if len(x) <= 20 else graph.seed_count
        painting.draw_labels(
            painter,
            frame,
            x[:label_count] + 9,
            y[:label_count],
            graph.map.items[graph.items[:label_count]],
            (0, -12, 12),
        )

    def _find_node(self, point: QPointF) -> int | None:
        hit = self.graph and find_nearest_point(
            self.plot.axes.get_frame(), self.graph.x, self.graph.y, point
        )
        return hit[1] if hit else None

    def _get_tooltip(self, point: QPointF) -> str:
        if (node := self._find_node(point)) is None or not (graph := self.graph):
            return ""
        map, item, group = graph.map, graph.items[node], graph.groups[node]
        group_name = "unplaced" if group == UNPLACED else map.groups[group].name
        fields = map.items[item], group_name, map.placements.flaw[map.best_rows[item]]
        return ", ".join(filter(None, fields))

    def _on_clicked(self, point: QPointF, modifiers: Qt.KeyboardModifier) -> None:
        if (node := self._find_node(point)) is not None and self.graph:
            self.session.pick_rows(self.session.map.best_rows[self.graph.items[node]], modifiers)
