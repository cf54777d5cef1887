"""Restriction and hybridization fingerprints of the same clones, as one fingerprint model.

Given the layout the two are independent, so their log ratios add. A clone may have only one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import FloatArray, IntArray, TextArray
from workbench.core.arrays import deduplicate_pairs
from workbench.methods.clone_assembly.assembler.fitted_library import FittedLibrary
from workbench.methods.clone_assembly.assembler.passes import Assembly
from workbench.methods.clone_assembly.model.contig import Contig
from workbench.methods.clone_assembly.model.fingerprint_model import (
    CloneOverlaps,
    ContigScores,
    EndProfileT,
    FingerprintModel,
    MatchWindow,
)
from workbench.methods.clones.consensus.end_profiles import ContigEndProfile
from workbench.methods.clones.fitting.fitted_library import FittedBandLibrary
from workbench.methods.clones.overlaps.pair_scoring import score_pairs
from workbench.methods.probes.layout.end_overlaps import ProbeEndProfile
from workbench.methods.probes.layout.fingerprint_model import ProbeFingerprintModel
from workbench.methods.probes.layout.fitted_library import FittedProbeLibrary
from workbench.methods.probes.likelihood.pairs import ProbePairScorer

# In clone lengths. Bands are unevenly spaced, so the two kinds estimate an overlap differently.
OVERLAP_DISAGREEMENT_SD = 0.07


@dataclass(frozen=True, eq=False)
class _ComponentEnd(Generic[EndProfileT]):
    profile: EndProfileT
    inset: float  # from the contig's end to the end of the clones that have this kind


class CombinedEndProfile(NamedTuple):
    """A field is None if no clone of the end has that kind of fingerprint."""

    probes: _ComponentEnd[ProbeEndProfile] | None
    bands: _ComponentEnd[ContigEndProfile] | None


class _ModelComponent(Generic[EndProfileT]):
    """One kind of fingerprint. It sees only the clones that have that kind, in its own unit."""

    def __init__(
        self,
        library: FittedLibrary,
        model: FingerprintModel[EndProfileT],
        clone_count: int,
        keeps_lengths: bool,
    ) -> None:
        self.model = model
        self.unit = model.typical_clone_length
        self._keeps_lengths = keeps_lengths
        self.has_fingerprint = np.pad(library.usable, (0, clone_count - len(library.usable)))
        self._projections: WeakKeyDictionary[Contig, Contig] = WeakKeyDictionary()

    def project_contig(self, contig: Contig) -> Contig:
        if contig not in self._projections:
            subset = contig[self.has_fingerprint[contig.items]]
            length = (
                subset.end - subset.start
                if self._keeps_lengths
                else self.model.lengths[subset.items]
            )
            middle = subset.middle * self.unit
            self._projections[contig] = Contig(
                subset.items, middle - length / 2, middle + length / 2
            )
        return self._projections[contig]

    def polish_contig(self, contig: Contig) -> tuple[FloatArray, FloatArray]:
        """Return each clone's shift and length; one without this kind follows its neighbours."""
        projected, mask = self.project_contig(contig), self.has_fingerprint[contig.items]
        shift, length = np.zeros(len(contig)), contig.end - contig.start
        if len(projected) < 2:
            return shift, length
        middle, lengths = projected.transfer_layout(self.model.polish_contig(projected))
        moves = (middle - middle.mean() - (projected.middle - projected.middle.mean())) / self.unit
        shift = np.interp(contig.middle, contig.middle[mask], moves)
        shift[mask], length[mask] = moves, lengths / self.unit
        return shift, length

    def compute_end(self, contig: Contig) -> _ComponentEnd[EndProfileT] | None:
        projected = self.project_contig(contig)
        if not len(projected):
            return None
        inset = contig.right - projected.right / self.unit
        return _ComponentEnd(self.model.compute_end_profile(projected), inset)

    def screen_end_pairs(
        self, ends: Sequence[_ComponentEnd[EndProfileT] | None], job: Job
    ) -> IntArray:
        available = np.flatnonzero([end is not None for end in ends])
        if len(available) < 2:
            return np.empty((2, 0), np.int64)
        profiles = [end.profile for end in ends if end is not None]
        return available[self.model.screen_end_pairs(profiles, job)]

    def score_overlaps(
        self,
        first: _ComponentEnd[EndProfileT] | None,
        second: _ComponentEnd[EndProfileT] | None,
        overlaps: FloatArray,
    ) -> FloatArray:
        if first is None or second is None:
            return np.zeros(len(overlaps))
        curve = self.model.compute_overlap_curve(first.profile, second.profile)
        return np.interp(overlaps - first.inset - second.inset, overlaps, curve, left=0)


class CombinedFingerprintModel(FingerprintModel[CombinedEndProfile]):
    def __init__(
        self, probes: FittedProbeLibrary, bands: FittedBandLibrary, weights: Sequence[float]
    ) -> None:
        clone_count = len(probes.usable)
        self._weights = weights
        self.lengths = np.ones(clone_count)
        self.overlap_grid = bands.model.overlap_grid / bands.model.typical_clone_length
        probe_model = ProbeFingerprintModel(probes.model.panel, self.overlap_grid)
        self.components = (
            _ModelComponent(probes, probe_model, clone_count, True),
            _ModelComponent(bands, bands.model, clone_count, False),
        )
        gaussian = np.exp(
            -(((self.overlap_grid[:, None] - self.overlap_grid) / OVERLAP_DISAGREEMENT_SD) ** 2) / 2
        )
        self._smoothing_kernel = gaussian / gaussian.sum(axis=1, keepdims=True)

    def polish_contig(self, contig: Contig) -> Contig:
        shift, length = np.average(
            [component.polish_contig(contig) for component in self.components], 0, self._weights
        )
        return Contig.from_midpoints(contig.items, contig.middle + shift, length)

    def score_contig(self, contig: Contig) -> ContigScores:
        score, (scores, joins), misfit = 0.0, np.zeros((2, len(contig))), np.ones(len(contig))
        for component in self.components:
            if len(projected := component.project_contig(contig)):
                component_scores = component.model.score_contig(projected)
                mask = component.has_fingerprint[contig.items]
                score += component_scores.score
                scores[mask] += component_scores.item_scores
                joins += np.concatenate([[0], component_scores.join_scores[1:], [0]])[
                    np.cumsum(mask) - mask
                ]
                misfit[mask] = np.minimum(misfit[mask], component_scores.fit_p_values)
        return ContigScores(score, scores, joins, misfit)

    def compute_end_profile(self, contig: Contig) -> CombinedEndProfile:
        probes, bands = self.components
        return CombinedEndProfile(probes.compute_end(contig), bands.compute_end(contig))

    def screen_end_pairs(self, profiles: Sequence[CombinedEndProfile], job: Job) -> IntArray:
        probes, bands = self.components
        probe_pairs = probes.screen_end_pairs([profile.probes for profile in profiles], job)
        band_pairs = bands.screen_end_pairs([profile.bands for profile in profiles], job)
        return deduplicate_pairs([probe_pairs, band_pairs])

    def compute_overlap_curve(
        self, first: CombinedEndProfile, second: CombinedEndProfile
    ) -> FloatArray:
        probes, bands = self.components
        probe_curve = probes.score_overlaps(first.probes, second.probes, self.overlap_grid)
        band_curve = bands.score_overlaps(first.bands, second.bands, self.overlap_grid)
        peak = band_curve.max()
        smoothed = self._smoothing_kernel @ np.exp(band_curve - peak)
        return probe_curve + peak + np.log(smoothed + 1e-300)

    def find_windows(self, item: int, loci: Sequence[tuple[Contig, float]]) -> list[MatchWindow]:
        candidates = [
            candidate
            for component in self.components
            if component.has_fingerprint[item]
            for candidate in _locate_in_component(component, item, loci)
        ]
        windows: list[MatchWindow] = []
        for window in sorted(candidates, key=lambda candidate: -candidate.log_ratio):
            for rank, existing in enumerate(windows):
                start, end = min(existing.start, window.start), max(existing.end, window.end)
                overlapping = min(existing.end, window.end) > max(existing.start, window.start)
                if existing.contig is window.contig and overlapping:
                    windows[rank] = MatchWindow(
                        existing.contig, start, end, existing.log_ratio + window.log_ratio
                    )
                    break
            else:
                windows.append(window)
        return sorted(windows, key=lambda candidate: -candidate.log_ratio)


def _locate_in_component(
    component: _ModelComponent[Any], item: int, loci: Sequence[tuple[Contig, float]]
) -> list[MatchWindow]:
    original = {component.project_contig(contig): contig for contig, _ in loci}
    projected_loci = [
        (component.project_contig(contig), position * component.unit)
        for contig, position in loci
        if len(component.project_contig(contig))
    ]
    return [
        MatchWindow(original[contig], start / component.unit, end / component.unit, log_ratio)
        for contig, start, end, log_ratio in component.model.find_windows(item, projected_loci)
    ]


@dataclass(frozen=True, eq=False)
class FittedCombinedLibrary(FittedLibrary):
    """The clones that have bands take the lowest indices."""

    probes: FittedProbeLibrary
    bands: FittedBandLibrary

    @classmethod
    def from_libraries(
        cls,
        probes: FittedProbeLibrary,
        bands: FittedBandLibrary,
        overlaps: CloneOverlaps,
        weights: Sequence[float],
    ) -> "FittedCombinedLibrary":
        model = CombinedFingerprintModel(probes, bands, weights)
        return cls(
            model,
            overlaps,
            model.components[0].has_fingerprint | model.components[1].has_fingerprint,
            probes,
            bands,
        )

    def find_suspects(self) -> tuple[int, ...]:
        return self.bands.find_suspects()

    def classify_flaws(self, assembly: Assembly) -> TextArray:
        return np.where(
            self.usable, super().classify_flaws(assembly), self.probes.exclusion_reasons
        )


def compute_model_weight(library: FittedLibrary) -> float:
    """Return the log ratio of a strong overlap, which weights this kind in the positions."""
    ratios = library.overlaps.log_ratio
    return max(float(np.quantile(ratios, 0.9)), 1.0) if len(ratios) else 1e-3


def score_band_pairs(
    bands: FittedBandLibrary, first: IntArray, second: IntArray, job: Job
) -> CloneOverlaps:
    """Score the pairs by their bands; a pair in which a clone has no bands scores 0."""
    model, has_bands = bands.model, np.append(bands.usable, False)
    both = (
        has_bands[np.minimum(first, len(has_bands) - 1)]
        & has_bands[np.minimum(second, len(has_bands) - 1)]
    )
    scores = np.zeros((2, len(first)), np.float32)
    if both.any():
        lanes, agreement = model.gel.lanes, model.noise.agreement
        scores[:, both] = score_pairs(lanes, first[both], second[both], agreement, job)[:2]
    return CloneOverlaps(first, second, *scores)


def score_combined_overlaps(
    probes: FittedProbeLibrary, bands: FittedBandLibrary, job: Job
) -> CloneOverlaps:
    """Score with both kinds every pair that either kind supports."""
    first, second = deduplicate_pairs(
        [probes.overlaps.item_pairs, bands.overlaps.item_pairs]
    ).astype(np.int32)
    by_probes = ProbePairScorer(probes.model.panel).score_pairs(first, second)
    by_bands = score_band_pairs(bands, first, second, job)
    ratios = np.stack(
        [by_probes.log_ratio * (probes.usable[first] & probes.usable[second]), by_bands.log_ratio]
    )
    fraction = np.average([by_probes.fraction, by_bands.fraction], 0, np.maximum(ratios, 1e-3))
    overlaps = CloneOverlaps(first, second, ratios.sum(axis=0), fraction.astype(np.float32))
    return overlaps.select_rows(overlaps.log_ratio > 0)
