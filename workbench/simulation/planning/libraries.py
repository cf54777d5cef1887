"""Settings and figures common to all clone library planners; only the defaults differ."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.core.formatting import LOG_RATIO_LABEL
from workbench.core.settings import Settings, define_setting
from workbench.maps.model import Map
from workbench.plugins.planner import PlanFigure

MIN_GENOME_INSERTS = 10  # genome length in inserts; the formulas ignore chromosome ends
MIN_COVERAGE, MAX_COVERAGE = 0.1, 100  # fold; the range of the setting


def define_genome_size(default: float) -> Any:
    return define_setting(
        default, "Size of the genome.", label="Genome", unit="Mb", low=0.01, high=200_000
    )


def define_insert_length(default: float) -> Any:
    return define_setting(
        default, "Mean size of an insert.", label="Insert", unit="kb", low=1, high=5000
    )


def define_coverage(default: float) -> Any:
    return define_setting(
        default, "Clones over each base.", unit="fold", low=MIN_COVERAGE, high=MAX_COVERAGE
    )


def define_false_overlaps() -> Any:
    return define_setting(
        1.0,
        "False overlaps to accept among all pairs of clones; this sets the threshold.",
        unit="in all",
        low=1e-6,
    )


@dataclass(frozen=True)
class LibraryDesign(Settings):
    genome_mb: float = define_genome_size(60.0)
    insert_kb: float = define_insert_length(40.0)
    coverage: float = define_coverage(5.0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.genome_inserts < MIN_GENOME_INSERTS:
            raise WorkbenchError("The genome must be at least ten inserts long.")

    @property
    def genome_inserts(self) -> float:
        """The genome length in insert lengths."""
        return self.genome_mb * 1000 / self.insert_kb

    @property
    def pair_count(self) -> float:
        return max((self.coverage * self.genome_inserts) ** 2 / 2, 1)

    def create_missed_figure(self, missed_fraction: float) -> PlanFigure:
        min_overlap_kb = missed_fraction * self.insert_kb
        text = (
            f"{missed_fraction:.0%} of the overlaps are missed, "
            f"mostly those under {min_overlap_kb:.3g} kb."
        )
        return PlanFigure("missed_rate", missed_fraction, text)


def create_threshold_figure(threshold: float) -> PlanFigure:
    return PlanFigure(
        "threshold", threshold, f"A pair must reach a {LOG_RATIO_LABEL} of {threshold:.1f}."
    )


def estimate_library_design(map: Map, insert_kb: float, clone_length: float) -> dict[str, Any]:
    """Return design settings for `map`, taking the total contig length as the genome size."""
    total_length = sum(end - start for start, end in (map.get_extent(key) for key in map.groups))
    genome_inserts = max(total_length / clone_length, MIN_GENOME_INSERTS + 0.1)
    coverage = np.clip(round(len(map.items) / genome_inserts, 1), MIN_COVERAGE, MAX_COVERAGE)
    return {
        "genome_mb": float(f"{genome_inserts * insert_kb / 1000:.3g}"),
        "insert_kb": insert_kb,
        "coverage": float(coverage),
    }
