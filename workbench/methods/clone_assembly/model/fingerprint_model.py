"""The likelihood interface between the assembler and a kind of fingerprint.

All log ratios here are natural logarithms.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import (
    BoolArray,
    FloatArray,
    IntArray,
)
from workbench.core.column_table import ColumnTable
from workbench.methods.clone_assembly.model.contig import Contig

EndProfileT = TypeVar("EndProfileT")

WINDOWS_PER_LENGTH = 200  # windows tested per clone length, for the multiple-testing correction
UPPER_QUARTILE_RATIO = 1.3  # times the median; shorter clones hold 3/4 of one library's length
FALSE_WINDOW_RATE = 1e-3  # expected random windows above the threshold, per clone


def estimate_typical_length(lengths: FloatArray) -> float:
    """Return the median length, or a value nearer the BACs' if many fosmids are mixed in."""
    if not len(lengths):
        return 1.0
    upper_quartile = np.quantile(lengths, 0.75, weights=lengths, method="inverted_cdf")
    return float(max(np.median(lengths), upper_quartile / UPPER_QUARTILE_RATIO))


@dataclass(frozen=True, eq=False)
class CloneOverlaps(ColumnTable):
    """The pairs of clones that may overlap, each listed once."""

    first: IntArray
    second: IntArray
    log_ratio: FloatArray
    fraction: FloatArray  # the expected overlap, as a fraction of the shorter clone

    @property
    def item_pairs(self) -> tuple[IntArray, IntArray]:
        return self.first, self.second


class ContigScores(NamedTuple):
    """The scores of a contig's current layout. The arrays follow its items."""

    score: float  # log ratio of the layout, against all its clones being unrelated
    item_scores: FloatArray
    join_scores: FloatArray  # a fast lower bound for items[:i] with items[i:]; undefined at i = 0
    fit_p_values: FloatArray  # the probability that an intact clone would fit this badly
    detail: Any = None  # for the method's own views


class MatchWindow(NamedTuple):
    """A range of a contig that a clone appears to contain."""

    contig: Contig
    start: float
    end: float
    log_ratio: float


class FingerprintModel(ABC, Generic[EndProfileT]):
    """The likelihood model of one kind of fingerprint. Methods are called from several threads.

    An end profile (`EndProfileT`) holds what the model needs in order to score one end of a contig.
    """

    lengths: FloatArray  # per clone, in the map's unit; 0 for a clone without a fingerprint
    overlap_grid: FloatArray  # ascending and evenly spaced, from about 0 to over one clone length

    @cached_property
    def typical_clone_length(self) -> float:
        return estimate_typical_length(self.lengths[self.lengths > 0])

    @cached_property
    def end_cache(self) -> WeakKeyDictionary[Contig, tuple[Contig, Contig]]:
        """The left and right end of each contig that is still in use."""
        return WeakKeyDictionary()

    def build_seed_contigs(self, usable: BoolArray) -> list[Contig] | None:
        """Return seed contigs of the `usable` clones, or None to build them from overlaps.

        Override this for fingerprints so sparse that no single pair is significant.
        """
        return None

    def compute_window_threshold(self, extent: float) -> float:
        """Return the log ratio that a window needs among contigs of `extent` clone lengths."""
        return float(np.log(WINDOWS_PER_LENGTH * (extent + 1) / FALSE_WINDOW_RATE))

    @abstractmethod
    def polish_contig(self, contig: Contig) -> Contig:
        """Return the same clones at refined positions."""

    @abstractmethod
    def score_contig(self, contig: Contig) -> ContigScores:
        """Return the scores of the layout, of each clone and of each join."""

    @abstractmethod
    def compute_end_profile(self, contig: Contig) -> EndProfileT:
        """Return the profile of the right end of `contig`, which holds only that end's clones."""

    @abstractmethod
    def screen_end_pairs(self, profiles: Sequence[EndProfileT], job: Job) -> IntArray:
        """Return the (2, n) indices of the pairs of `profiles` worth scoring, a few for each."""

    @abstractmethod
    def compute_overlap_curve(self, first: EndProfileT, second: EndProfileT) -> FloatArray:
        """Return the log ratio of two facing ends at each overlap of `overlap_grid`."""

    @abstractmethod
    def find_windows(self, item: int, loci: Sequence[tuple[Contig, float]]) -> list[MatchWindow]:
        """Return the windows that `item` matches near `loci` (contig, position), best first.

        Each window explains only what the earlier ones do not. A clone that is part of one of the
        contigs must not count as evidence for itself.
        """
