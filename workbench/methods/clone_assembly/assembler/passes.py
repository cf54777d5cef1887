"""The assembler's main loop.

Seed contigs come from the surest overlaps. Each round then places the unplaced clones, joins the
ends that pass the threshold, and removes the clones and joins that no longer fit. When nothing
changes, the chimeras that keep two ends apart are taken out and the rounds resume. Last, joins that
depend on one doubtful clone are undone, and doubtful clones are shown without counting as evidence.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.methods.clone_assembly.assembler.calibration import fit_null_distribution
from workbench.methods.clone_assembly.assembler.placement import (
    CloneLocation,
    CloneLocator,
    FitType,
    NeighbourIndex,
    find_nearest_item,
)
from workbench.methods.clone_assembly.assembler.seed_contigs import build_seed_contigs
from workbench.methods.clone_assembly.assembler.stretches import (
    map_contigs,
    polish_contigs,
    score_stretches,
)
from workbench.methods.clone_assembly.joining import ends
from workbench.methods.clone_assembly.joining.bridging_clones import (
    BridgingClone,
    compute_chimera_odds,
    find_blocking_clones,
    find_bridging_clones,
    select_unreliable_bridges,
)
from workbench.methods.clone_assembly.joining.chaining import (
    SHORT_CONTIG_LENGTH,
    find_allowed_joins,
    join_contigs,
)
from workbench.methods.clone_assembly.model.calibration import NullDistribution
from workbench.methods.clone_assembly.model.contig import ClonePositionIndex, Contig
from workbench.methods.clone_assembly.model.fingerprint_model import FingerprintModel

# Iteration limits; each loop stops earlier once no contig changes.
MAX_GROWTH_ROUNDS, MAX_JOINING_ROUNDS = 4, 12
ITEMS_PER_BLOCK = 25  # clones in one thread-pool task
EVICTION_P_VALUE = 1e-4  # a clone whose fit has a lower p-value is removed from its contig
REINSTATE_P_VALUE = 0.05  # a questionable clone whose fit has a higher p-value loses its flag
CONFIDENT_JOIN_FACTOR = 2.0  # times the threshold; a lower bound above this is not scored exactly
CHECK_MARGIN = 4.0  # natural log ratio; a join this far above the threshold needs no exact score
MAX_FALSE_BRIDGES = 0.3  # expected joins through chimeras; a lower limit costs many true joins


@dataclass(frozen=True, eq=False)
class AssemblyConstraints:
    """The clones to assemble, and the curator's constraints on them."""

    usable: BoolArray  # per clone
    trusted: BoolArray  # per clone: never flagged as flawed
    forbidden_pairs: frozenset[tuple[int, int]] = frozenset()  # each pair in both orders
    suspects: tuple[int, ...] = ()  # excluded from the evidence, and placed only at the end
    false_joins: float = 0.05  # expected number in the whole map
    threshold: float | None = None  # natural log ratio for joins; overrides `false_joins`
    fixed: tuple[Contig, ...] = ()  # curated contigs: they gain clones, but no clone moves


@dataclass(frozen=True, eq=False)
class Assembly:
    contigs: list[Contig]  # the fixed ones first, in their order
    null_distribution: NullDistribution
    threshold: float
    chimeras: dict[int, tuple[int, int]] = field(default_factory=dict)  # a neighbour at each locus
    questionable: frozenset[int] = frozenset()
    bridging_clones: tuple[int, ...] = ()  # questionable clones that would be a join's only support


def assemble_contigs(
    model: FingerprintModel, neighbours: NeighbourIndex, constraints: AssemblyConstraints, job: Job
) -> Assembly:
    if constraints.forbidden_pairs:
        overlaps, item_count = neighbours.overlaps, len(constraints.usable)
        pair_codes = overlaps.first.astype(np.int64) * item_count + overlaps.second
        forbidden_codes = [
            first * item_count + second for first, second in constraints.forbidden_pairs
        ]
        neighbours = NeighbourIndex(
            overlaps.select_rows(~np.isin(pair_codes, forbidden_codes)), item_count
        )
    return _Assembler(model, neighbours, constraints, job).run_passes()


class _Assembler:
    def __init__(
        self,
        model: FingerprintModel,
        neighbours: NeighbourIndex,
        constraints: AssemblyConstraints,
        job: Job,
    ) -> None:
        self.model = model
        self.neighbours = neighbours
        self.constraints = constraints
        self.job = job
        self.item_count = len(model.lengths)
        self.typical_length = model.typical_clone_length
        self.available = constraints.usable.copy()  # neither in a fixed contig nor flagged
        self.eviction_counts = np.zeros(self.item_count, np.int64)
        self.chimeras: dict[int, tuple[int, int]] = {}
        self.questionable: set[int] = set()
        self.bridging_clones: list[int] = []
        self.bridges_by_contig: dict[Contig, list[BridgingClone]] = {}
        self.matcher = ends.EndMatcher(model, exact=False)
        # Clones near a change since the last check.
        self.unchecked = np.zeros(self.item_count, bool)
        self.contigs: list[Contig] = []
        self.null_distribution = NullDistribution()
        self.threshold = 0.0

    def run_passes(self) -> Assembly:
        fixed, overlaps = self._grow_fixed_contigs(), self.neighbours.overlaps
        for item in self.constraints.suspects:
            if self.available[item] and not self.constraints.trusted[item]:
                self._mark_questionable(item)
        self.job.report_progress("Joining the surest overlaps")
        seeds = self.model.build_seed_contigs(self.available)
        seeds = seeds or build_seed_contigs(overlaps, self.model.lengths, self.available)
        self.contigs = self._polish_around(seeds, np.flatnonzero(self.available))
        self.null_distribution = fit_null_distribution(
            self.model, overlaps, [*fixed, *self.contigs], self.job
        )
        self.threshold = self._compute_threshold(2 * len(self.contigs))
        self._grow_contigs()
        if blocking_clones := find_blocking_clones(
            self.model, self.contigs, self._find_bridges(), self._compute_threshold, self.job
        ):
            self._remove_items(blocking_clones)
            self._grow_contigs()
        self._remove_unreliable_bridges()
        self._place_questionable()
        self.contigs.sort(key=lambda contig: (-len(contig), contig.items.min()))
        return Assembly(
            [*fixed, *self.contigs],
            self.null_distribution,
            self.threshold,
            self.chimeras,
            frozenset(self.questionable),
            tuple(self.bridging_clones),
        )

    def _grow_contigs(self) -> None:
        for _ in range(MAX_GROWTH_ROUNDS):
            previous = set(self.contigs)
            self._join_contigs(self._place_items())
            self._check_contigs()
            if set(self.contigs) == previous:
                break

    def _compute_threshold(self, end_count: int) -> float:
        calibrated = self.null_distribution.compute_threshold(
            end_count, self.constraints.false_joins
        )
        return calibrated if self.constraints.threshold is None else self.constraints.threshold

    def _polish_around(
        self, contigs: Sequence[Contig], items: Sequence[int] | IntArray
    ) -> list[Contig]:
        changed = np.zeros(self.item_count, bool)
        changed[np.asarray(items, np.int64)] = True
        self.unchecked |= changed
        return polish_contigs(self.model, contigs, changed, self.job)

    def _locate_items(
        self, locator: CloneLocator, items: IntArray, exclude_own_contig: bool = False
    ) -> list[CloneLocation]:
        locate = partial(locator.locate_item, exclude_own_contig=exclude_own_contig)
        return self.job.map_chunked(
            "Placing single clones", locate, items.tolist(), ITEMS_PER_BLOCK
        )

    def _grow_fixed_contigs(self) -> list[Contig]:
        fixed = list(self.constraints.fixed)
        for contig in fixed:
            self.available[contig.items] = False
        while fixed:
            locator = CloneLocator(self.model, self.neighbours, fixed)
            locations = self._filter_flawed(
                self._locate_items(locator, np.flatnonzero(self.available))
            )
            locations = [location for location in locations if location.fit is not FitType.NONE]
            if not locations:
                break
            self.available[[location.item for location in locations]] = False
            grown = locator.insert_items(locations)
            fixed = [grown.get(contig, contig) for contig in fixed]
        return fixed

    def _check_contigs(self) -> None:
        """Remove clones that do not fit, and split contigs at joins below the threshold."""
        results = score_stretches(
            self.job,
            "Checking joins",
            self._score_joins,
            self.contigs,
            self.unchecked,
            self.typical_length,
        )
        kept, pieces = [], []
        for contig, (is_misfit, join_score) in zip(self.contigs, results, strict=True):
            fitting = is_misfit != 1
            self.eviction_counts[contig.items[~fitting]] += 1
            contig = contig if fitting.all() else contig[fitting]
            cuts = np.flatnonzero(join_score[fitting][1:] < self.threshold) + 1
            if len(cuts):
                pieces += [piece for piece in contig.split_before(cuts) if len(piece) > 1]
            elif len(contig) > 1:
                kept.append(contig)
        end_items = [item for piece in pieces for item in piece.items[[0, -1]]]
        self.contigs = kept + self._polish_around(pieces, end_items)
        self.unchecked[:] = False

    def _score_joins(self, contig: Contig) -> tuple[BoolArray, FloatArray]:
        """Return the mask of misfit clones, and each join's score without those clones."""
        contig_scores, join_scores = self.model.score_contig(contig), np.full(len(contig), np.nan)
        misfits = (contig_scores.fit_p_values < EVICTION_P_VALUE) | (
            contig_scores.item_scores < -self.threshold
        )
        misfits &= ~self.constraints.trusted[contig.items]
        if len(remaining := contig[~misfits]) > 1:
            lower_bounds = (
                self.model.score_contig(remaining) if misfits.any() else contig_scores
            ).join_scores
            join_scores[~misfits] = ends.compute_join_scores(
                self.model, remaining, lower_bounds, self.threshold + CHECK_MARGIN
            )
        return misfits, join_scores

    def _find_bridges(self) -> list[list[BridgingClone]]:
        uncached = [contig for contig in self.contigs if contig not in self.bridges_by_contig]
        bridges = map_contigs(
            self.job, "Checking joins", partial(find_bridging_clones, self.model), uncached
        )
        self.bridges_by_contig.update(zip(uncached, bridges, strict=True))
        return [self.bridges_by_contig[contig] for contig in self.contigs]

    def _remove_unreliable_bridges(self) -> None:
        """Break the joins that depend on a single clone that may be chimeric."""
        chimera_odds = (
            compute_chimera_odds(self.model, self.contigs, self.chimeras)
            * ~self.constraints.trusted
        )
        bridges = [bridge for contig_bridges in self._find_bridges() for bridge in contig_bridges]
        self.bridging_clones = select_unreliable_bridges(
            bridges, chimera_odds, max(self.constraints.false_joins, MAX_FALSE_BRIDGES)
        )
        self.available[self.bridging_clones] = False
        self.questionable.update(self.bridging_clones)
        self._remove_items(self.bridging_clones)

    def _remove_items(self, items: list[int]) -> None:
        removed = np.zeros(self.item_count, bool)
        removed[items] = True
        keep_masks = [~removed[contig.items] for contig in self.contigs]
        for contig, keep_mask in zip(self.contigs, keep_masks, strict=True):
            self.unchecked[contig.items] = np.convolve(~keep_mask, np.ones(3))[1:-1] > 0
        contigs = [c if k.all() else c[k] for c, k in zip(self.contigs, keep_masks, strict=True)]
        self.contigs = [contig for contig in contigs if len(contig) > 1]
        self._check_contigs()

    def _join_contigs(self, singletons: list[Contig]) -> None:
        contigs = self.contigs + singletons
        for _ in range(MAX_JOINING_ROUNDS):
            self.threshold = self._compute_threshold(2 * len(contigs))
            contig_ends = ends.extract_ends(self.model, contigs)
            end_overlaps = self.matcher.match_ends(contig_ends, self.job)
            end_overlaps = end_overlaps.select_rows(end_overlaps.log_ratio >= self.threshold)
            end_overlaps = end_overlaps.select_rows(
                find_allowed_joins(end_overlaps, contig_ends, self.constraints.forbidden_pairs)
            )
            source_contig = ClonePositionIndex(contigs, self.item_count).contig
            contigs, merged = join_contigs(contigs, end_overlaps, self.typical_length)
            junction_items = [
                item
                for chain in merged
                for item in chain.items[1:][np.diff(source_contig[chain.items]) != 0]
            ]
            contigs += self._polish_around(merged, junction_items)
            if not merged:
                if all(len(contig) > 1 for contig in contigs):
                    break
                # Singletons that join nothing only raise the threshold for the others.
                contigs = [contig for contig in contigs if len(contig) > 1]
        self.contigs = [contig for contig in contigs if len(contig) > 1]

    def _place_items(self) -> list[Contig]:
        """Insert unplaced clones, and return as singletons those that may extend a contig."""
        self._drop_redundant_contigs()
        for item in np.flatnonzero(self.available & (self.eviction_counts > 1)).tolist():
            self._mark_questionable(item)
        locator = CloneLocator(self.model, self.neighbours, self.contigs)
        unplaced = np.flatnonzero(self.available & (locator.positions.contig < 0))
        locations = self._filter_flawed(self._locate_items(locator, unplaced))
        inside = [location for location in locations if location.fit is FitType.INSIDE]
        grown = locator.insert_items(inside)
        self.contigs = [contig for contig in self.contigs if contig not in grown]
        self.contigs += self._polish_around(
            list(grown.values()), [location.item for location in inside]
        )
        outside = [location.item for location in locations if location.fit is not FitType.INSIDE]
        return [Contig.from_bounds([item], [0], [self.model.lengths[item]]) for item in outside]

    def _drop_redundant_contigs(self) -> None:
        """Drop each short contig whose middle clone also fits inside a longer contig."""
        locator = CloneLocator(self.model, self.neighbours, self.contigs)
        short = [
            contig
            for contig in self.contigs
            if contig.right - contig.left < SHORT_CONTIG_LENGTH * self.typical_length
        ]
        middle_items = np.array([contig.items[len(contig) // 2] for contig in short], np.int64)
        redundant = {
            contig
            for contig, location in zip(
                short,
                self._locate_items(locator, middle_items, exclude_own_contig=True),
                strict=True,
            )
            if location.fit in (FitType.INSIDE, FitType.PARTIAL, FitType.CHIMERIC)
            and len(location.windows[0].contig) > len(contig)
        }
        self.contigs = [contig for contig in self.contigs if contig not in redundant]

    def _filter_flawed(self, locations: list[CloneLocation]) -> list[CloneLocation]:
        accepted = []
        for location in locations:
            item, fit, windows = location
            if fit not in (FitType.CHIMERIC, FitType.PARTIAL):
                accepted.append(location)
            elif self.constraints.trusted[item]:
                accepted.append(location._replace(fit=FitType.INSIDE))
            elif fit is FitType.PARTIAL:
                self._mark_questionable(item)
            else:
                self.available[item] = False
                self.chimeras[item] = find_nearest_item(windows[0]), find_nearest_item(windows[1])
        return accepted

    def _mark_questionable(self, item: int) -> None:
        self.available[item] = False
        self.questionable.add(item)

    def _place_questionable(self) -> None:
        """Put questionable clones at their best positions, without counting them as evidence."""
        # The two loci of a supposed chimera may since have been joined into one.
        self.questionable |= self.chimeras.keys()
        previous_chimeras, self.chimeras = self.chimeras, {}
        locator = CloneLocator(self.model, self.neighbours, self.contigs)
        locations = self._locate_items(locator, np.array(sorted(self.questionable), np.int64))
        for item, fit, _ in locations:
            if item in previous_chimeras and fit not in (FitType.INSIDE, FitType.CHIMERIC):
                self.chimeras[item] = previous_chimeras[item]
        self._filter_flawed(locations)
        self.questionable -= self.chimeras.keys()
        placed = [
            location
            for location in locations
            if location.fit is not FitType.NONE and location.item not in self.chimeras
        ]
        grown = locator.insert_items(placed)
        self.contigs = [grown.get(contig, contig) for contig in self.contigs]
        for location in placed:
            if location.item not in self.bridging_clones and self._should_reinstate(
                location, grown
            ):
                self.questionable.remove(location.item)

    def _should_reinstate(self, location: CloneLocation, grown: dict[Contig, Contig]) -> bool:
        """Return whether the clone fits well now that its neighbours are placed."""
        window = location.windows[0]
        contig, radius = grown[window.contig], 2 * self.typical_length
        context = contig[
            (contig.middle > window.start - radius) & (contig.middle < window.end + radius)
        ]
        scores, is_target = self.model.score_contig(context), context.items == location.item
        fits_well = (scores.fit_p_values > REINSTATE_P_VALUE) & (
            scores.item_scores > CONFIDENT_JOIN_FACTOR * self.threshold
        )
        return bool((fits_well & is_target).any())
