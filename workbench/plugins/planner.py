"""The inputs and results of a method's planner."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.charts import Chart, Columns
from workbench.core.datasets import to_text_array
from workbench.core.settings import Settings
from workbench.maps.model import UNPLACED, Map


class PlanFigure(NamedTuple):
    name: str  # key in JSON output
    value: float
    text: str  # the value in a sentence


@dataclass(frozen=True, eq=False)
class Plan:
    figures: tuple[PlanFigure, ...]
    charts: tuple[Chart, ...]

    def to_table(self) -> Columns:
        """Return every point of every chart. A bar's x is its left edge."""
        series = [(chart, entry) for chart in self.charts for entry in chart.series]
        counts = [len(entry.y) for _, entry in series]
        return {
            "chart": to_text_array([chart.title for chart, _ in series]).repeat(counts),
            "series": to_text_array([entry.label for _, entry in series]).repeat(counts),
            "x": np.concatenate([entry.x[: len(entry.y)] for _, entry in series], dtype=float),
            "y": np.concatenate([entry.y for _, entry in series], dtype=float),
        }


class ProjectProgress(NamedTuple):
    """The current size of a real project, for comparison with the plan."""

    name: str
    clone_count: int
    contig_count: int

    @classmethod
    def from_map(cls, map: Map) -> "ProjectProgress":
        groups = map.placements.group[map.best_rows]
        sizes = np.bincount(groups[groups != UNPLACED])
        return cls(map.name, len(map.items), int(np.count_nonzero(sizes > 1)))


def rescale_genome_size(observed: Mapping[str, Any], insert_kb: float | None) -> dict[str, Any]:
    """Return `observed` for a corrected `insert_kb`: maps give the genome size in inserts."""
    if not insert_kb or not observed.keys() >= {"genome_mb", "insert_kb"}:
        return dict(observed)
    genome_mb = observed["genome_mb"] * insert_kb / observed["insert_kb"]
    return {**observed, "insert_kb": insert_kb, "genome_mb": float(f"{genome_mb:.4g}")}


@dataclass(frozen=True)
class Planner:
    design: type[Settings]
    create_plan: Callable[[Any, ProjectProgress | None, Job], Plan]
    # Returns the design fields that a map and its datasets determine.
    estimate_design: Callable[[Map, Sequence[Any]], dict[str, Any]] = lambda map, datasets: {}
