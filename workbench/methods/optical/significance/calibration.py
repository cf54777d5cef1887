"""Molecule-specific p-values, from best scores against shuffled references.

A molecule's mean null score is measured (the direct method) or predicted from its size (the
regression method). The upper tail is a Gumbel distribution whose location and scale depend on it.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import minimize

from workbench.core.array_types import FloatArray, IntArray
from workbench.core.formatting import LN_10
from workbench.methods.optical.significance.samples import NullSample
from workbench.methods.optical.significance.shuffling import DIRECT_SHUFFLE_COUNT, SHUFFLE_COUNT

TAIL_SCORE_COUNT, TAIL_FRACTION_BOUNDS = 250, (0.02, 0.1)  # only the upper tail is Gumbel
# Prior on the change in log scale per standard deviation of the mean score.
LOG_SCALE_SLOPE_SD = 0.06
# Lower and missing scores are raised to this quantile, so that means are finite.
FLOOR_QUANTILE = 0.02


def to_neg_log10_p(specificity: float) -> float:
    """Return -log10 of the p-value threshold for `specificity`, in percent."""
    return round(-math.log10(1 - specificity / 100), 9)


def to_specificity(neg_log10_p: float) -> float:
    return 100 * (1 - 10**-neg_log10_p)


@dataclass(frozen=True, eq=False)
class GumbelTail:
    """The standardised score is (score - terms @ location) / exp(terms[:, :2] @ log_scale)."""

    location: FloatArray
    log_scale: FloatArray

    def standardize_scores(self, scores: FloatArray, terms: FloatArray) -> FloatArray:
        return (scores - terms @ self.location) / np.exp(terms[..., :2] @ self.log_scale)

    @classmethod
    def fit_scores(
        cls, scores: FloatArray, terms: FloatArray, tail_fraction: float
    ) -> "GumbelTail":
        """Fit by maximum likelihood, censoring all but the top `tail_fraction` of `scores`."""
        baseline = terms @ np.linalg.lstsq(terms, scores)[0]
        for _ in range(2):
            limit = baseline + np.quantile(scores - baseline, 1 - tail_fraction)
            tail = cls._fit_censored(limit, scores, terms, tail_fraction)
            baseline = terms @ tail.location - math.log(tail_fraction) * np.exp(
                terms[:, :2] @ tail.log_scale
            )
        return tail

    @classmethod
    def _fit_censored(
        cls, limit: FloatArray, scores: FloatArray, terms: FloatArray, tail_fraction: float
    ) -> "GumbelTail":
        is_uncensored, censored = scores > limit, np.maximum(scores, limit)

        def compute_cost(parameters: FloatArray) -> float:
            standardized = cls(parameters[2:], parameters[:2]).standardize_scores(censored, terms)
            uncensored_term = (
                standardized[is_uncensored].sum()
                + (terms[is_uncensored, :2] @ parameters[:2]).sum()
            )
            return (
                np.exp(-standardized.clip(-30)).sum()
                + uncensored_term
                + (parameters[1] / LOG_SCALE_SLOPE_SD) ** 2 / 2
            )

        # The floor covers nearly constant scores, as against a tiny reference.
        scale = max((censored - limit).sum() / max(is_uncensored.sum(), 1), 0.1)
        location = np.linalg.lstsq(terms, limit + scale * math.log(tail_fraction))[0]
        bounds = [(math.log(0.1), None), *[(None, None)] * (1 + len(location))]
        solution = minimize(compute_cost, [math.log(scale), 0, *location], bounds=bounds).x
        return cls(solution[2:], solution[:2])


class ScoreCalibration:
    """Converts scores to p-values. Passing `measured`, a mean null score, selects the direct
    method.
    """

    def __init__(self, null: NullSample, linear: bool = False) -> None:
        """With `linear`, regress on sizes, as Sarkar et al. do, instead of on their logarithms."""
        self.null = null
        self._linear = linear
        finite_scores = null.scores[np.isfinite(null.scores)]
        self.score_floor = (
            float(np.quantile(finite_scores, FLOOR_QUANTILE)) if len(finite_scores) else 0.0
        )
        self.scores = np.maximum(null.scores, self.score_floor).astype(np.float64)
        self._tail_fraction = float(
            np.clip(TAIL_SCORE_COUNT / self.scores.size, *TAIL_FRACTION_BOUNDS)
        )
        self.coefficients = self._fit_regression()
        self.predicted = self.predict_null_mean(null.fragments, null.kb)
        # For the direct method, each null score is paired with the mean of four other shuffles.
        other_shuffles = [
            np.roll(self.scores, shift, axis=1) for shift in range(1, DIRECT_SHUFFLE_COUNT + 1)
        ]
        self.measured = np.mean(other_shuffles, axis=0)

    def _build_predictors(self, fragments: IntArray, kb: FloatArray) -> FloatArray:
        """Return the columns 1, N, L and NL, with sizes clipped to the sampled range."""
        count, size = (
            np.clip(values, sampled.min(), sampled.max()).astype(np.float64)
            for values, sampled in ((fragments, self.null.fragments), (kb, self.null.kb))
        )
        if not self._linear:
            count, size = np.log(count), np.log(size)
        return np.column_stack([np.ones(len(count)), count, size, count * size])

    def _fit_regression(self) -> FloatArray:
        """Fit by generalised least squares, with a standard deviation linear in the mean."""
        predictors = self._build_predictors(self.null.fragments, self.null.kb)
        mean = self.scores.mean(1)
        ols_fit = predictors @ np.linalg.lstsq(predictors, mean)[0]
        design, residuals = np.column_stack([np.ones(len(mean)), ols_fit]), np.abs(mean - ols_fit)
        residual_scale = (design @ np.linalg.lstsq(design, residuals)[0]).clip(
            residuals.mean() / 2 + 1e-6
        )
        return np.linalg.lstsq(predictors / residual_scale[:, None], mean / residual_scale)[0]

    def predict_null_mean(self, fragments: IntArray, kb: FloatArray) -> FloatArray:
        return self._build_predictors(fragments, kb) @ self.coefficients

    def compute_null_mean(self, null_scores: FloatArray) -> FloatArray:
        return np.maximum(null_scores, self.score_floor).mean(axis=1)

    def _build_terms(self, predicted: FloatArray, measured: FloatArray | None) -> FloatArray:
        standardized = (predicted - self.predicted.mean()) / max(self.predicted.std(), 0.1)
        residual_terms = [] if measured is None else [measured - predicted]
        return np.column_stack([np.ones(len(standardized)), standardized, *residual_terms])

    def _fit_tail(self, measured: FloatArray | None) -> tuple[GumbelTail, FloatArray]:
        scores = self.scores.ravel()
        terms = self._build_terms(self.predicted.repeat(SHUFFLE_COUNT), measured)
        tail = GumbelTail.fit_scores(scores, terms, self._tail_fraction)
        return tail, np.sort(tail.standardize_scores(scores, terms))

    @cached_property
    def _regression_tail(self) -> tuple[GumbelTail, FloatArray]:
        return self._fit_tail(None)

    @cached_property
    def _direct_tail(self) -> tuple[GumbelTail, FloatArray]:
        return self._fit_tail(self.measured.ravel())

    def compute_statistic(
        self,
        scores: FloatArray,
        fragments: IntArray,
        kb: FloatArray,
        measured: FloatArray | None = None,
    ) -> FloatArray:
        """Return the test statistic, corrected for queries longer than any in the null sample."""
        tail, _ = self._regression_tail if measured is None else self._direct_tail
        terms = self._build_terms(self.predict_null_mean(fragments, kb), measured)
        length_factor = np.maximum(fragments / self.null.fragments.max(), 1)
        return tail.standardize_scores(scores, terms) - np.log(length_factor)

    def compute_neg_log10_p(
        self,
        scores: FloatArray,
        fragments: IntArray,
        kb: FloatArray,
        measured: FloatArray | None = None,
    ) -> FloatArray:
        """Return -log10 p: from the fitted distribution in the tail, and empirical below it."""
        _, null_statistics = self._regression_tail if measured is None else self._direct_tail
        statistic = self.compute_statistic(scores, fragments, kb, measured)
        empirical_p = 1 - np.searchsorted(null_statistics, statistic) / len(null_statistics)
        log_p = np.where(
            statistic > -math.log(self._tail_fraction),
            -statistic,
            np.log(empirical_p.clip(self._tail_fraction)),
        )
        return np.abs(log_p) / LN_10

    def compute_score_thresholds(
        self, neg_log10_p: float, fragments: IntArray, kb: FloatArray
    ) -> FloatArray:
        """Return each molecule's score at `neg_log10_p`, by the regression method."""
        at_zero, at_one = (
            self.compute_statistic(np.full(len(kb), x), fragments, kb) for x in (0.0, 1.0)
        )
        return (neg_log10_p * LN_10 - at_zero) / (at_one - at_zero)

    def compute_constant_threshold(self, neg_log10_p: float) -> float:
        """Return the single score that has this p-value over the whole null sample."""
        scores = self.scores.ravel()
        terms = np.column_stack([np.ones(len(scores)), np.zeros(len(scores))])
        tail = GumbelTail.fit_scores(scores, terms, self._tail_fraction)
        return float(tail.location[0] + neg_log10_p * LN_10 * math.exp(tail.log_scale[0]))
