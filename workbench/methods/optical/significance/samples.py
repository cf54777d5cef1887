"""The stored samples from which significance and the expected coverage are computed."""

from dataclasses import dataclass

from workbench.core.array_types import FloatArray, IntArray
from workbench.core.column_table import ColumnTable

SHUFFLED_COPY = -1


@dataclass(frozen=True, eq=False)
class NullSample(ColumnTable):
    query: IntArray  # SHUFFLED_COPY for a shuffled query that pads a small sample
    fragments: IntArray
    kb: FloatArray
    scores: FloatArray  # a column for each shuffle; -inf where there is no alignment


@dataclass(frozen=True, eq=False)
class AlignmentTrial:
    """The scores of molecules simulated from the reference with the fitted noise."""

    self_score: FloatArray
    score: FloatArray
    matched: IntArray
    fragments: IntArray
    kb: FloatArray


@dataclass(frozen=True, eq=False)
class CoverageForecast:
    """The self-scores of molecules simulated at regular steps along the reference."""

    target: IntArray
    middle: FloatArray
    # NaN for a molecule that overlaps a gap or an end, or is in a tandem array
    self_score: FloatArray
