"""A snapshot of a map: its contigs, the scores of their joins, and the overlaps of their ends."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from workbench.core.array_types import (
    BoolArray,
    FloatArray,
    IntArray,
)
from workbench.core.formatting import LN_10
from workbench.maps.analyzer import GroupScores
from workbench.maps.edits import Join
from workbench.maps.model import Map
from workbench.methods.clone_assembly.assembler.fitted_library import FittedLibrary
from workbench.methods.clone_assembly.joining.bridging_clones import (
    BridgingClone,
    compute_chimera_odds,
    find_bridging_clones,
)
from workbench.methods.clone_assembly.joining.chaining import (
    find_ambiguous_joins,
    find_short_contigs,
)
from workbench.methods.clone_assembly.joining.ends import EndMatcher, EndOverlaps
from workbench.methods.clone_assembly.model.calibration import AssemblyCalibration
from workbench.methods.clone_assembly.model.contig import ClonePositionIndex, Contig
from workbench.methods.clone_assembly.model.fingerprint_model import FingerprintModel
from workbench.methods.clone_assembly.review.junctions import compute_transform


@dataclass(frozen=True, eq=False, kw_only=True)
class ContigGroupScores(GroupScores):
    contig: Contig
    join_scores: FloatArray  # natural log ratios; a lower bound for a confident join
    fit_p_values: FloatArray
    ignored: BoolArray  # clones that do not count in joins
    model: FingerprintModel
    _bridges: list[list[BridgingClone]] = field(default_factory=list)

    def get_bridges(self) -> list[BridgingClone]:
        """Return the bridging clones; their cuts index only the clones that are not ignored."""
        if not self._bridges:  # on Python 3.11, cached_property would let only one thread work
            self._bridges.append(find_bridging_clones(self.model, self.contig[~self.ignored]))
        return self._bridges[0]

    def find_weakest_cuts(self, error_probability: FloatArray, min_probability: float) -> list[int]:
        """Return the joins whose error reaches `min_probability`, at most one per clone length."""
        cuts, middle = np.flatnonzero(error_probability >= min_probability), self.contig.middle
        suppressed, selected = np.zeros(len(middle), bool), []
        for cut in cuts[np.lexsort((self.join_scores[cuts], -error_probability[cuts]))].tolist():
            if not suppressed[cut]:
                selected.append(cut)
                bounds = middle[cut] + np.array([-1, 1]) * self.model.typical_clone_length
                suppressed[slice(*np.searchsorted(middle, bounds))] = True
        return selected


@dataclass(frozen=True, eq=False)
class ScoredAssembly:
    map: Map
    fitted: FittedLibrary
    calibration: AssemblyCalibration
    group_ids: list[int]  # contigs and their ends are indexed in this order
    group_scores: list[ContigGroupScores]
    end_overlaps: EndOverlaps  # best first
    matcher: EndMatcher  # has these ends cached

    @cached_property
    def contigs(self) -> list[Contig]:
        return [scores.contig for scores in self.group_scores]

    @cached_property
    def positions(self) -> ClonePositionIndex:
        return ClonePositionIndex(self.contigs, len(self.map.items))

    @property
    def threshold(self) -> float:
        log10_threshold = self.map.threshold
        return self.calibration.threshold if log10_threshold is None else log10_threshold * LN_10

    @cached_property
    def is_short(self) -> BoolArray:
        return find_short_contigs(self.contigs, self.fitted.model.typical_clone_length)

    @cached_property
    def is_ambiguous(self) -> BoolArray:
        """Mask of the end overlaps that would be joins if no other contig fitted the same end."""
        passing = self.end_overlaps.log_ratio >= self.threshold
        passing[passing] = find_ambiguous_joins(
            self.end_overlaps.select_rows(passing), self.is_short
        )
        return passing

    @cached_property
    def chimera_odds(self) -> FloatArray:
        return compute_chimera_odds(
            self.fitted.model, self.contigs, self.calibration.chimeras[:, 0]
        )

    @cached_property
    def bridging_clones(self) -> IntArray:
        """For each end overlap, the questionable clone that it depends on, or -1."""
        suspect = np.full(2 * len(self.contigs), -1)
        for contig_index, scores in enumerate(self.group_scores):
            for end in (2 * contig_index, 2 * contig_index + 1) if scores.ignored.any() else ():
                if (item := self.get_items_from_end(end)[0]) in scores.contig.items[scores.ignored]:
                    suspect[end] = item
        return np.maximum(suspect[self.end_overlaps.first], suspect[self.end_overlaps.second])

    def get_name(self, contig_index: int) -> str:
        return self.map.groups[self.group_ids[contig_index]].name

    def get_items_from_end(self, end: int) -> IntArray:
        """Return the clones of a contig, ordered inwards from `end`."""
        contig = self.contigs[end // 2]
        return contig.items[np.argsort(-contig.end if end % 2 else contig.start, kind="stable")]

    def create_join(self, pair_index: int) -> Join:
        """Return the join of an end overlap, in which the larger contig stays in position."""
        end_pair = (
            int(self.end_overlaps.first[pair_index]),
            int(self.end_overlaps.second[pair_index]),
        )
        keep, other = sorted(end_pair, key=lambda end: -len(self.contigs[end // 2]))
        contigs = self.contigs[keep // 2], self.contigs[other // 2]
        transform = compute_transform(
            *contigs, (keep % 2, other % 2), self.end_overlaps.overlap[pair_index]
        )
        return Join(self.group_ids[keep // 2], self.group_ids[other // 2], *transform)
