"""A linkage group's cM against the positions that the file gives."""

from ui.methods.markers.base import NO_GROUP_MESSAGE, has_genotypes
from ui.session import Session, SessionChange
from ui.views.base import View
from ui.widgets.chart import CaptionedChart
from workbench.core.charts import Chart, Columns
from workbench.methods.markers.review.positions import build_position_chart, build_position_table


class PositionsView(View):
    name, title = "positions", "Positions"
    needs_analyzer = False

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.chart = CaptionedChart()
        self.plot = self.chart.plot
        self.body.addWidget(self.chart)
        self.enable_context_menu(self.plot)
        self.plot.item_clicked.connect(lambda item: session.select_items([item]))

    @classmethod
    def supports_map(cls, session: Session) -> bool:
        return has_genotypes(session)

    def get_table(self) -> Columns | None:
        map = self.session.map
        return build_position_table(map, self.session.project.datasets_of(map))

    def refresh_content(self) -> None:
        map, group = self.session.map, self.session.group
        datasets = self.session.project.datasets_of(map)
        if group is None:
            self.show_placeholder(NO_GROUP_MESSAGE)
        elif self.pending_changes & (SessionChange.MAP | SessionChange.EDIT | SessionChange.GROUP):
            self.submit_task(lambda _: build_position_chart(map, datasets, group), self._show_chart)
        else:
            self.plot.highlight_items(self.session.selected_items)

    def _show_chart(self, chart: Chart) -> None:
        self.chart.show_chart(chart, self.session.selected_items)
