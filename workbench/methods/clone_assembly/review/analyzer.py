"""The analyzer of a map of clone contigs, for any `FingerprintModel`."""

from abc import abstractmethod
from typing import Any, cast

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import (
    FloatArray,
    IntArray,
)
from workbench.core.charts import Columns
from workbench.core.datasets import to_text_array
from workbench.core.formatting import LN_10
from workbench.maps.analyzer import JoinFit, MapAnalyzer, Track
from workbench.maps.changed_regions import find_changed_regions
from workbench.maps.doubts import Doubt
from workbench.maps.edit_builder import get_common_group
from workbench.maps.edits import Join, Places
from workbench.maps.model import UNPLACED, ConstraintType, Map
from workbench.maps.thresholds import ItemLinks, ThresholdProfile
from workbench.methods.clone_assembly.assembler.fitted_library import (
    QUESTIONABLE,
    FittedLibrary,
    is_ignored,
)
from workbench.methods.clone_assembly.assembler.placement import CloneLocator, FitType
from workbench.methods.clone_assembly.assembler.reordering import reorder_items
from workbench.methods.clone_assembly.joining import ends
from workbench.methods.clone_assembly.model.calibration import AssemblyCalibration
from workbench.methods.clone_assembly.model.contig import Contig
from workbench.methods.clone_assembly.model.fingerprint_model import ContigScores
from workbench.methods.clone_assembly.pipeline import extract_contig, find_constrained_items
from workbench.methods.clone_assembly.review import clone_doubts, doubts, junctions, thresholds
from workbench.methods.clone_assembly.review.edit_gains import EDIT_CONTEXT_CLONES, EditGains
from workbench.methods.clone_assembly.review.end_clones import create_end_clone_table
from workbench.methods.clone_assembly.review.rejoins import iter_rejoin_doubts
from workbench.methods.clone_assembly.review.scored_assembly import (
    ContigGroupScores,
    ScoredAssembly,
)

MIN_LINK_PROBABILITY = 0.02  # less likely overlaps would clutter the views


class ContigAnalyzer(MapAnalyzer):
    """Base class of the analyzers of clone contigs.

    A method implements `compute_log_ratios`, the explanation of a pair and the charts. It may
    override `create_display_data`, `find_shared_features` and `explain_flaw`.
    """

    def __init__(self, map: Map, fitted: FittedLibrary, calibration: AssemblyCalibration) -> None:
        super().__init__()
        self.fitted = fitted
        self.model = fitted.model
        self.calibration = calibration
        self.names = map.items
        self.flaws = map.placements.flaw[map.best_rows]
        self.chimera_neighbours = {int(row[0]): row[1:] for row in calibration.chimeras}
        self._contigs: dict[int, tuple[int, Contig]] = {}
        self._scored: ScoredAssembly | None = None
        self._gains = EditGains(self.model)
        self._matcher = ends.EndMatcher(self.model)

    @abstractmethod
    def compute_log_ratios(self, first: IntArray, second: IntArray) -> FloatArray:
        """Return the natural log ratio that clone first[i] overlaps clone second[i]."""

    def create_display_data(
        self, contig: Contig, scores: ContigScores
    ) -> tuple[tuple[Track, ...], Any]:
        """Return the tracks and the method-specific detail of the contig's group scores."""
        return (), None

    def find_shared_features(self, first: Contig, second: Contig) -> tuple[FloatArray, FloatArray]:
        """Return the positions, in each of two overlapping contigs, of their common features."""
        return np.empty(0), np.empty(0)

    def explain_flaw(self, item: int) -> str:
        """Return why `item` was flagged when the map was built, or "" if it was not."""
        if item in self.chimera_neighbours:
            first, second = self.names[self.chimera_neighbours[item]].tolist()
            return f"Part of it fits beside {first}, and another part far away, beside {second}."
        if item in self.calibration.bridging_clones:
            return "It alone would join two contigs, and in this library it may well be two clones."
        return {
            "failed": "Its fingerprint holds too little to place it.",
            QUESTIONABLE: "It fits its best place worse than a sound clone would.",
        }.get(str(self.flaws[item]), "")

    def get_contig(self, map: Map, group: int) -> Contig:
        """Return the same object while `group` is unchanged, so that the model's caches hit."""
        revision, contig = self._contigs.get(group, (-1, None))
        if contig is None or revision != map.get_revision(group):
            self._contigs[group] = map.get_revision(group), (contig := extract_contig(map, group))
        return contig

    def compute_group_scores(self, map: Map, group: int) -> ContigGroupScores:
        contig, flaws = self.get_contig(map, group), map.placements.flaw[map.rows(group)]
        scores, join_scores = self.fitted.score_contig(contig, flaws, self.calibration)
        return ContigGroupScores(
            scores.score / LN_10,
            map.rows(group),
            scores.item_scores / LN_10,
            self.calibration.compute_join_probability(join_scores),
            *self.create_display_data(contig, scores),
            contig=contig,
            join_scores=join_scores,
            fit_p_values=scores.fit_p_values,
            ignored=is_ignored(flaws),
            model=self.model,
        )

    def compute_score_change(self, old: Map, new: Map, job: Job) -> float:
        """Rescore only the regions near the change, since a contig may span a chromosome."""

        def score_rows(map: Map, rows: IntArray) -> float:
            job.raise_if_cancelled()
            placements = map.placements
            stretch = Contig.from_bounds(
                placements.item[rows], placements.start[rows], placements.end[rows]
            )
            return self.model.score_contig(stretch).score / LN_10

        old_regions, new_regions = find_changed_regions(old, new, EDIT_CONTEXT_CLONES)
        return sum(score_rows(new, rows) for rows in new_regions) - sum(
            score_rows(old, rows) for rows in old_regions
        )

    def score_assembly(self, map: Map, job: Job) -> ScoredAssembly:
        group_ids, previous = list(map.get_rows_by_group()), self._scored
        group_scores = cast(list[ContigGroupScores], self.list_group_scores(map, group_ids, job))
        contigs = [scores.contig for scores in group_scores]
        if previous and previous.contigs == contigs:
            end_overlaps = previous.end_overlaps
        else:
            end_overlaps = self._matcher.match_ends(ends.extract_ends(self.model, contigs), job)
        scored = ScoredAssembly(
            map, self.fitted, self.calibration, group_ids, group_scores, end_overlaps, self._matcher
        )
        self._scored = scored
        return scored

    def find_doubts(self, map: Map, job: Job) -> list[Doubt]:
        scored, gains = self.score_assembly(map, job), self._gains
        excluded = find_constrained_items(map, ConstraintType.EXCLUDE)
        return [
            *doubts.iter_join_doubts(scored, gains, job),
            *iter_rejoin_doubts(scored, gains, job),
            *clone_doubts.iter_suspect_doubts(scored, gains, self.explain_flaw, job),
            *clone_doubts.iter_placement_doubts(scored, gains, excluded, job),
        ]

    def score_pairs(self, first_items: IntArray, second_items: IntArray) -> FloatArray:
        first, second = np.meshgrid(first_items, second_items, indexing="ij")
        return self.compute_log_ratios(first.ravel(), second.ravel()).reshape(first.shape) / LN_10

    def find_links(self, items: IntArray) -> ItemLinks:
        pairs = [
            self.fitted.neighbours.get_pair_indices(item) for item in np.asarray(items).tolist()
        ]
        overlaps = self.fitted.overlaps.select_rows(
            np.unique(np.concatenate([np.empty(0, int), *pairs]))
        )
        overlaps = overlaps.select_rows(
            self.calibration.pair_calibration.compute_probability(overlaps.log_ratio)
            > MIN_LINK_PROBABILITY
        )
        return ItemLinks(overlaps.first, overlaps.second, overlaps.log_ratio / LN_10)

    def compute_threshold_profile(self, map: Map, job: Job) -> ThresholdProfile:
        return thresholds.compute_profile(self.score_assembly(map, job), job)

    def rebuild_at_threshold(self, map: Map, threshold: float, job: Job) -> Map:
        return thresholds.apply_threshold(self.score_assembly(map, job), threshold * LN_10, job)

    def find_best_places(self, map: Map, rows: IntArray) -> Places:
        group_ids = list(map.get_rows_by_group())
        contigs = [self.get_contig(map, group_id) for group_id in group_ids]
        locator = CloneLocator(self.model, self.fitted.neighbours, contigs)
        places = Places(rows, np.full(len(rows), UNPLACED), *np.full((2, len(rows)), np.nan))
        for index, item in enumerate(map.placements.item[rows].tolist()):
            location = locator.locate_item(item)
            if location.fit is not FitType.NONE:
                placement = locator.compute_placement(location)
                places.group[index] = group_ids[locator.get_contig_index(location)]
                places.start[index], places.end[index] = placement.left, placement.right
        return places

    def find_best_order(self, map: Map, rows: IntArray) -> Places:
        group, items = get_common_group(map, rows), map.placements.item[rows]
        layout = reorder_items(
            self.fitted, self.get_contig(map, group), items, self.calibration.threshold
        )
        layout = layout[np.isin(layout.items, items)]
        return Places(map.best_rows[layout.items], np.full(len(layout), group), *layout.bounds)

    def find_best_join(self, map: Map, keep: int, other: int) -> JoinFit:
        kept, moved = self.get_contig(map, keep), self.get_contig(map, other)
        transform = max(
            junctions.iter_candidate_transforms(self.fitted, kept, moved),
            key=lambda transform: junctions.score_junction(
                self.model, kept, junctions.apply_transform(moved, transform)
            )[1],
        )
        return self.fit_join(map, Join(keep, other, *transform))

    def fit_join(self, map: Map, join: Join) -> JoinFit:
        kept = self.get_contig(map, join.keep)
        other = junctions.apply_transform(
            self.get_contig(map, join.other), (join.offset, join.flip)
        )
        exact_score, marginal_score = junctions.score_junction(self.model, kept, other)
        matches = self.find_shared_features(*junctions.extract_junction(self.model, kept, other))
        probability = float(self.calibration.compute_join_probability(marginal_score))
        return JoinFit(join, exact_score / LN_10, probability, *matches)

    def build_tables(self, map: Map, job: Job) -> dict[str, Columns]:
        flaws = map.placements.flaw[map.best_rows]
        flagged = np.flatnonzero(flaws != "")
        return {
            "End clones": create_end_clone_table(self.score_assembly(map, job)),
            "Flawed clones": {
                "name": map.items[flagged],
                "flaw": flaws[flagged],
                "why": to_text_array([self.explain_flaw(item) for item in flagged.tolist()]),
            },
        }
