"""The markers of a clone map, and the chromosome that they give each contig."""

from typing import TYPE_CHECKING, cast

import numpy as np

from ui.session import Session, SessionChange
from ui.views.base import View
from ui.widgets.controls import create_label, create_splitter
from ui.widgets.table import TableWidget
from workbench.core.array_types import IntArray
from workbench.core.charts import Columns
from workbench.maps.model import NO_ROWS
from workbench.methods.clones.datasets import CloneAnnotations

if TYPE_CHECKING:
    from workbench.methods.clones.review.library_analyzer import LibraryAnalyzer

HINT_TEXT = "Click a marker to select the clones that it hits, or a contig to show it."
CONTIG_TOOLTIPS = {
    "position": "The median position of its markers on that chromosome.",
    "for": "Its markers on that chromosome.",
    "against": "Its markers on other chromosomes.",
}


class MarkerView(View):
    name, title = "markers", "Markers"
    observed_changes = SessionChange.EDIT

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.marker_table = TableWidget()
        self.contig_table = TableWidget(CONTIG_TOOLTIPS)
        self._group_ids: list[int] = []
        self.controls.addWidget(create_label(HINT_TEXT, "muted"))
        self.body.addWidget(create_splitter(self.marker_table, self.contig_table, 0.62))
        self.marker_table.rows_selected.connect(self._select_clones)
        self.contig_table.rows_selected.connect(self._show_contig)

    @classmethod
    def supports_map(cls, session: Session) -> bool:
        datasets = session.project.datasets_of(session.map)
        return any(
            isinstance(dataset, CloneAnnotations) and (dataset.markers or len(dataset.hits.clone))
            for dataset in datasets
        )

    def refresh_content(self) -> None:
        map, analyzer = self.session.map, cast("LibraryAnalyzer", self.session.analyzer)
        self.submit_task(
            lambda _: analyzer.build_marker_tables(map),
            lambda tables: self._show_tables(list(map.groups), *tables.values()),
        )

    def _show_tables(self, group_ids: list[int], markers: Columns, contigs: Columns) -> None:
        self._group_ids = group_ids
        self.marker_table.show_columns(markers)
        self.contig_table.show_columns(contigs)

    def _select_clones(self, rows: IntArray) -> None:
        session, names = self.session, self.marker_table.get_columns()["marker"][rows].tolist()
        items = np.concatenate([NO_ROWS, *map(session.analyzer.find_labelled_items, names)])
        session.select_items(np.unique(items))

    def _show_contig(self, rows: IntArray) -> None:
        if len(rows) and self._group_ids[rows[0]] in self.session.map.groups:
            self.session.show_group(self._group_ids[rows[0]])
