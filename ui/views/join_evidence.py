"""The panel beside the join editor: shared features, best pairs and rival partners."""

from typing import NamedTuple

import numpy as np
from PySide6.QtWidgets import QVBoxLayout, QWidget

from ui.session import Session
from ui.widgets.controls import create_label
from ui.widgets.formatting import format_probability, format_signed
from ui.widgets.table import TableWidget
from workbench.compute.jobs import Job
from workbench.core.array_types import IntArray
from workbench.core.charts import Columns
from workbench.maps.analyzer import JoinDetails, JoinFit, MapAnalyzer
from workbench.maps.join_evidence import find_best_pairs, find_crossing_rows, find_rival_joins
from workbench.maps.model import Map
from workbench.maps.thresholds import ItemLinks

MAX_PAIRS, MAX_LISTED_RIVALS = 20, 3
MIN_RIVAL_PROBABILITY = 0.01


class JoinEvidence(NamedTuple):
    fit: JoinFit
    details: JoinDetails
    pairs: ItemLinks
    table: Columns
    text: str


def collect_join_evidence(map: Map, analyzer: MapAnalyzer, fit: JoinFit, job: Job) -> JoinEvidence:
    details = analyzer.describe_join(map, fit)
    pairs = find_best_pairs(map, analyzer, find_crossing_rows(map, fit.join), MAX_PAIRS)
    table = {
        "above": map.items[pairs.first],
        "below": map.items[pairs.second],
        "score": np.asarray(pairs.score, np.float64),
        **analyzer.describe_pairs(pairs.first, pairs.second),
    }
    rivals = [
        f"{map.groups[rival.join.other].name} at {map.groups[rival.join.keep].name}, "
        f"{format_signed(rival.score)} ({format_probability(rival.probability)})"
        for rival in find_rival_joins(map, analyzer, fit.join, job)[:MAX_LISTED_RIVALS]
        if rival.probability >= MIN_RIVAL_PROBABILITY
    ]
    lines = [*details.lines, f"Rival partners: {'; '.join(rivals) or 'none'}."]
    return JoinEvidence(fit, details, pairs, table, "\n".join(lines))


class JoinEvidencePanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.evidence: JoinEvidence | None = None
        self.text_label = create_label(wrap=True)
        self.pairs_table = TableWidget({"score": "Of the best pairs across the join."})
        self.pairs_table.set_formatters({"score": "{:.1f}".format})
        layout = QVBoxLayout(self)
        layout.setContentsMargins(6, 2, 6, 0)
        layout.addWidget(self.text_label)
        layout.addWidget(self.pairs_table, 1)
        self.pairs_table.rows_selected.connect(self._select_pair)

    def show_evidence(self, evidence: JoinEvidence | None) -> None:
        self.evidence = evidence
        self.text_label.setText(evidence.text if evidence else "")
        self.pairs_table.highlight_rows([])
        self.pairs_table.show_columns(evidence.table if evidence else {})

    def _select_pair(self, rows: IntArray) -> None:
        if self.evidence and len(rows):
            first, second, _ = self.evidence.pairs.select_rows(rows[:1])
            self._session.select_items(np.append(first, second), reveal=False)
