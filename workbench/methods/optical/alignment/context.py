"""The inputs and result of an alignment map, and its significance rule."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from workbench.core.array_types import AnyArray, BoolArray, FloatArray, IntArray
from workbench.core.datasets import Dataset
from workbench.core.errors import WorkbenchError
from workbench.maps.model import DELETED_RANK, UNPLACED, ConstraintType, Map
from workbench.methods.optical.aligner.aligner import Aligner, AlignerOptions
from workbench.methods.optical.alignment.placements import gather_by_row, index_alignments_by_row
from workbench.methods.optical.alignment.result import AlignmentResult
from workbench.methods.optical.datasets import split_site_maps
from workbench.methods.optical.preprocessing.inputs import (
    combine_molecules,
    combine_references,
    has_constraint,
)
from workbench.methods.optical.settings import CONSTANT, AlignSettings
from workbench.methods.optical.significance.calibration import ScoreCalibration, to_neg_log10_p
from workbench.methods.optical.significance.probability import LogisticModel
from workbench.methods.optical.significance.samples import AlignmentTrial

SOMA_CONSTANT_THRESHOLD = 4.5  # SOMA score; the value used by Sarkar et al.


def create_aligner_options(settings: AlignSettings) -> AlignerOptions:
    return AlignerOptions(settings.score, settings.ends, settings.search)


def get_constant_threshold(
    settings: AlignSettings, calibration: ScoreCalibration, neg_log10_p: float
) -> float:
    if settings.least_score is not None:
        return settings.least_score
    return (
        SOMA_CONSTANT_THRESHOLD
        if settings.score == "soma-like"
        else calibration.compute_constant_threshold(neg_log10_p)
    )


def matches_constant_rule(
    settings: AlignSettings, min_score: float, score: FloatArray, matched: IntArray
) -> BoolArray:
    return (score >= min_score) & (matched > settings.least_fragments)


class AlignmentContext:
    """The data of an alignment map that no edit changes."""

    def __init__(self, map: Map, datasets: Sequence[Dataset]) -> None:
        self.result = result = map.get_model(AlignmentResult)
        self.settings = result.settings
        self.alignments = result.alignments
        molecule_sets, references = split_site_maps(datasets, result.molecule_sets)
        self.molecules = combine_molecules(molecule_sets, self.settings, map.items)
        self.reference = combine_references(references, self.settings)
        self.alignment_by_row = index_alignments_by_row(self.alignments, len(self.molecules))

    def gather_by_row(self, values: AnyArray, default: object) -> AnyArray:
        """Convert `values`, one for each alignment, to one for each placement row."""
        return gather_by_row(values, self.alignment_by_row, default)

    def find_retained_items(self, map: Map) -> IntArray:
        """Return the molecules that passed the filter and that the curator has not removed."""
        passes_filter = map.placements.flaw[: len(map.items)] == ""
        return np.flatnonzero(
            passes_filter & ~has_constraint(self.molecules, ConstraintType.EXCLUDE, map)
        )

    @cached_property
    def neg_log10_p(self) -> FloatArray:
        """The significance of each placement row."""
        return self.gather_by_row(self.result.neg_log10_p, 0)

    @cached_property
    def aligner(self) -> Aligner:
        return Aligner(self.reference, self.result.noise, create_aligner_options(self.settings))

    @cached_property
    def calibration(self) -> ScoreCalibration:
        if self.result.null is None:
            raise WorkbenchError(
                "Imported alignments have no null distribution. Run `optical align` to compute one."
            )
        return ScoreCalibration(self.result.null, self.settings.score == "soma-like")

    def get_threshold(self, map: Map) -> float:
        """Return the significance threshold of `map`, as -log10 p."""
        return to_neg_log10_p(self.settings.specificity) if map.threshold is None else map.threshold

    def is_significant(self, trial: AlignmentTrial, threshold: float) -> BoolArray:
        settings, calibration = self.settings, self.calibration
        passes_filter = trial.fragments > settings.least_labels
        if settings.significance == CONSTANT:
            min_score = get_constant_threshold(settings, calibration, threshold)
            return passes_filter & matches_constant_rule(
                settings, min_score, trial.score, trial.matched
            )
        return passes_filter & (
            calibration.compute_neg_log10_p(trial.score, trial.fragments, trial.kb) >= threshold
        )

    def fit_alignment_probability(self, threshold: float) -> LogisticModel | None:
        if (trial := self.result.trial) is None:
            return None
        return LogisticModel.fit_outcomes(trial.self_score, self.is_significant(trial, threshold))

    def find_active_rows(self, map: Map, item: int | None = None) -> IntArray:
        """Return the top-ranked placed row of each piece, for `item` or for all molecules."""
        placements, piece = map.placements, self.gather_by_row(self.alignments.piece, 0)
        rows = np.flatnonzero((placements.group != UNPLACED) & (placements.rank != DELETED_RANK))
        rows = rows if item is None else rows[placements.item[rows] == item]
        rows = rows[placements.group[map.best_rows[placements.item[rows]]] != UNPLACED]
        rows = rows[np.lexsort((placements.rank[rows], piece[rows], placements.item[rows]))]
        changes = [np.diff(column[rows], prepend=-1) != 0 for column in (placements.item, piece)]
        return rows[changes[0] | changes[1]]
