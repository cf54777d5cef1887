"""The analyzer of molecules aligned to a reference."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, partial

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import FloatArray, IntArray, TextArray
from workbench.core.arrays import compute_prefix_sums
from workbench.core.charts import Chart, Columns
from workbench.core.datasets import to_text_array
from workbench.core.errors import WorkbenchError
from workbench.core.formatting import format_percent
from workbench.maps import edits
from workbench.maps.analyzer import GroupScores, Track
from workbench.maps.doubts import AMBIGUOUS_PLACEMENT, Doubt
from workbench.maps.edits import Places
from workbench.maps.model import UNPLACED, ConstraintType, Map
from workbench.maps.thresholds import ItemLinks, ThresholdProfile
from workbench.methods.optical.aligner.results import UNIQUENESS_THRESHOLD, merge_alignments
from workbench.methods.optical.alignment.context import AlignmentContext
from workbench.methods.optical.assembly.gap_realignment import realign_gaps_reversed
from workbench.methods.optical.copy_number.coverage import (
    BinnedCoverage,
    compute_coverage,
    compute_depth_steps,
)
from workbench.methods.optical.datasets import SiteMaps, format_contig_title, get_sequence_names
from workbench.methods.optical.preprocessing.inputs import has_constraint
from workbench.methods.optical.review.alignment import figures, tables
from workbench.methods.optical.review.alignment.diagnostics import SignificanceDiagnostics
from workbench.methods.optical.review.ladder import build_ladder
from workbench.methods.optical.review.molecule_analyzer import (
    MoleculeAnalyzer,
    PlacementDetails,
    create_unaligned_error,
    format_alignment_summary,
    format_region,
    list_placements,
)
from workbench.methods.optical.review.noise_report import create_noise_charts, create_noise_table
from workbench.methods.optical.review.pieces import PieceLayout, build_piece_layout
from workbench.methods.optical.review.variants.doubts import find_variant_doubts
from workbench.methods.optical.significance.calibration import to_neg_log10_p
from workbench.methods.optical.variants.records import Variant

PROFILE_EDGES = np.linspace(0, 12, 97)  # -log10 p; the last bin includes all larger values


class AlignmentAnalyzer(MoleculeAnalyzer):
    def __init__(self, map: Map, datasets: Sequence[SiteMaps]) -> None:
        self.context = AlignmentContext(map, datasets)
        super().__init__(self.context.molecules, self.context.result.noise, self.context.reference)
        self.diagnostics = SignificanceDiagnostics(self.context)
        self._cached_coverage: tuple[Map, BinnedCoverage | None] | None = None
        self._coverage_lock = threading.Lock()

    def get_variants(self, map: Map, job: Job) -> Sequence[Variant]:
        return self.context.result.variants or ()

    def build_piece_layout(self, map: Map, item: int, job: Job) -> PieceLayout:
        context = self.context
        rows = np.sort(context.alignment_by_row[context.find_active_rows(map, item)])
        if not len(rows):
            raise create_unaligned_error(map, map.best_rows[item], "has no significant alignment")
        pieces = context.alignments.select_rows(rows)
        reversals = realign_gaps_reversed(pieces, self.molecules, self.reference_aligner, job)
        pieces = merge_alignments(pieces, reversals)
        return build_piece_layout(pieces, self.molecules, item, context.reference)

    def get_coverage(self, map: Map) -> BinnedCoverage | None:
        with self._coverage_lock:
            cached = self._cached_coverage
            if not cached or cached[0].placements is not map.placements:
                self._cached_coverage = cached = map, compute_coverage(self.context, map)
            return cached[1]

    def inspect_placement(self, map: Map, row: int) -> PlacementDetails:
        context, alignments, placements = self.context, self.context.alignments, map.placements
        item = placements.item[row]
        index = context.alignment_by_row[row]
        piece = placements.extra["piece"]
        if index < 0:
            raise create_unaligned_error(map, row, "aligns nowhere at all")
        active_rows = context.find_active_rows(map, item)
        is_split = piece[placements.item == item].max() > 1

        def format_label(other_row: int) -> str:
            state = (
                ", not placed"
                if placements.group[other_row] == UNPLACED
                else ", in use" * (other_row in active_rows)
            )
            return (
                f"piece {piece[other_row]}, " * bool(is_split)
                + self._format_location(other_row)
                + state
            )

        p_value = placements.extra["p_value"][row]
        uniqueness = format_percent(alignments.uniqueness[index])
        return PlacementDetails(
            row,
            build_ladder(alignments, index, self.molecules, context.reference, self.noise),
            self._format_contig(index),
            format_alignment_summary(
                map.items[item],
                alignments,
                index,
                f"p = {p_value:.2g}",
                uniqueness and f"uniqueness {uniqueness}",
            ),
            list_placements(map, row, format_label),
            is_selectable=bool(placements.group[row] != UNPLACED) and row not in active_rows,
        )

    def _format_contig(self, index: int) -> str:
        return format_contig_title(
            get_sequence_names(self.context.reference)[self.context.alignments.target[index]]
        )

    def _format_location(self, row: int) -> str:
        """Describe where the alignment of `row` lies, even if it is not significant."""
        alignments, index = self.context.alignments, self.context.alignment_by_row[row]
        return format_region(
            self._format_contig(index), alignments.target_start[index], alignments.target_end[index]
        )

    def compute_group_scores(self, map: Map, group: int) -> GroupScores:
        context, placements, rows = self.context, map.placements, map.rows(group)
        scores = context.gather_by_row(context.alignments.score, np.nan)
        active_rows = np.intersect1d(context.find_active_rows(map), rows, assume_unique=True)
        length, sites = context.reference.lengths[group], context.reference.get_sites(group)
        edges, depths = compute_depth_steps(
            placements.start[active_rows], placements.end[active_rows], length
        )
        tracks = [
            Track("Depth", "curve", np.repeat(edges, 2)[1:-1], np.repeat(depths, 2).astype(float)),
            Track("Sites", "ticks", sites, np.ones(len(sites))),
        ]
        if coverage := self.get_coverage(map):
            bins = coverage.get_bins(group)
            bounds = np.column_stack([coverage.start[bins], coverage.end[bins]]).ravel()
            tracks.insert(
                1, Track("Copies", "curve", bounds, np.repeat(coverage.copy_number[bins], 2))
            )
        confidence = np.full(len(rows), np.nan)
        return GroupScores(
            float(scores[active_rows].sum()), rows, scores[rows], confidence, tuple(tracks)
        )

    def find_doubts(self, map: Map, job: Job) -> list[Doubt]:
        alignments, placements = self.context.alignments, map.placements
        uniqueness = self.context.gather_by_row(alignments.uniqueness, np.nan)
        is_secondary = self.context.gather_by_row(
            alignments.is_secondary & (alignments.piece == 0), False
        )
        is_placed = placements.group != UNPLACED
        secondary_rows = np.flatnonzero(
            is_secondary & is_placed & is_placed[map.best_rows[placements.item]]
        )
        items, first = np.unique(placements.item[secondary_rows], return_index=True)
        doubts = list(find_variant_doubts(self.get_variants(map, job), map))
        for item, secondary_row in zip(items.tolist(), secondary_rows[first].tolist(), strict=True):
            if uniqueness[item] < UNIQUENESS_THRESHOLD:
                best_row = int(map.best_rows[item])
                rows = (best_row, item) if is_secondary[best_row] else (item, secondary_row)
                doubts.append(self._create_ambiguity_doubt(map.items[item], rows, uniqueness))
        return doubts

    def _create_ambiguity_doubt(
        self, name: str, rows: tuple[int, int], uniqueness: FloatArray
    ) -> Doubt:
        current, alternative = (
            f"{self._format_location(row)} ({format_percent(uniqueness[row])})" for row in rows
        )
        return Doubt(
            AMBIGUOUS_PLACEMENT,
            f"Molecule {name} fits {current}, but also {alternative}.",
            chance=1 - float(uniqueness[rows[0]]),
            affected_count=1,
            rows=np.array(rows),
            names=(name,),
            proposal="Choose the other place",
            create_edit=partial(edits.choose, row=rows[1]),
        )

    @cached_property
    def placed_intervals(self) -> tuple[IntArray, FloatArray, FloatArray]:
        """The significant molecules, and their starts and ends on one axis."""
        context, alignments = self.context, self.context.alignments
        is_significant = alignments.is_best & (
            context.result.neg_log10_p >= to_neg_log10_p(context.settings.specificity)
        )
        origins = context.reference.origins[alignments.target[is_significant]]
        return (
            alignments.query[is_significant],
            origins + alignments.target_start[is_significant],
            origins + alignments.target_end[is_significant],
        )

    def compute_threshold_profile(self, map: Map, job: Job) -> ThresholdProfile:
        context, edges = self.context, PROFILE_EDGES
        items = context.find_retained_items(map)
        items = items[context.alignment_by_row[items] >= 0]
        neg_log10_p = context.neg_log10_p[items]
        observed = np.histogram(neg_log10_p.clip(0, edges[-1]), edges)[0]
        null_count = min(2 * int(np.count_nonzero(neg_log10_p < np.log10(2))), len(items))
        false_positives, rejected = null_count * 10**-edges, compute_prefix_sums(observed)
        return ThresholdProfile(
            label=f"−log10 p (3 is a specificity of 99.9%; the last bar is {edges[-1]:g} and more)",
            suggested=to_neg_log10_p(context.settings.specificity),
            edges=edges,
            observed=observed,
            null=-np.diff(false_positives),
            false_joins=false_positives,
            missed_joins=np.maximum.accumulate((rejected - null_count + false_positives).clip(0)),
            item_count=len(map.items),
            joins=ItemLinks(
                items, context.alignments.target[context.alignment_by_row[items]], neg_log10_p
            ),
            anchored=True,
        )

    def rebuild_at_threshold(self, map: Map, threshold: float, job: Job) -> Map:
        context, placements = self.context, map.placements
        passes = context.neg_log10_p >= threshold
        curated_rows = map.best_rows[map.best_rows >= len(map.items)]
        passes[curated_rows] = passes[placements.item[curated_rows]]
        passes[map.best_rows[has_constraint(context.molecules, ConstraintType.TRUST, map)]] = True
        group = np.where(
            passes, context.gather_by_row(context.alignments.target, UNPLACED), UNPLACED
        )
        scores = context.gather_by_row(context.alignments.score, np.nan)
        updated = placements.replace_rows(np.arange(len(placements)), group=group, score=scores)
        return map.replace(placements=updated, threshold=threshold)

    def find_best_places(self, map: Map, rows: IntArray) -> Places:
        """Include alignments that are not significant: restoring one overrides the threshold."""
        alignments, gather = self.context.alignments, self.context.gather_by_row
        group, start = gather(alignments.target, UNPLACED), gather(alignments.target_start, np.nan)
        return Places(rows, group[rows], start[rows], gather(alignments.target_end, np.nan)[rows])

    def build_charts(self, map: Map, job: Job) -> list[Chart]:
        context = self.context
        alignments = context.alignments.select_rows(
            context.alignment_by_row[context.find_active_rows(map)]
        )
        charts = create_noise_charts(
            alignments, context.molecules, context.reference, context.result.noise
        )
        request = figures.FigureRequest(self.diagnostics, context.get_threshold(map), 0, job)
        with suppress(WorkbenchError):
            charts += [
                figures.plot_real_scores(request),
                figures.plot_null_mean("Fragments", request),
            ]
        return charts

    def build_tables(self, map: Map, job: Job) -> dict[str, Columns]:
        context, coverage = self.context, self.get_coverage(map)
        result = {"Molecules aligned in pieces": tables.create_split_table(context, map)}
        if coverage:
            result["Informative molecules that did not align"] = tables.create_informative_table(
                context, map
            )
            result["Gains and losses"] = tables.create_segments_table(context, coverage)
        return result | {"Noise model": create_noise_table(context.result.noise)}

    def get_colourings(self, map: Map) -> dict[str, TextArray]:
        context, alignments, best_rows = self.context, self.context.alignments, map.best_rows
        piece_counts = np.bincount(
            map.placements.item[context.find_active_rows(map)], minlength=len(map.items)
        )
        is_ambiguous = (
            context.gather_by_row(alignments.uniqueness, 1)[best_rows] < UNIQUENESS_THRESHOLD
        )
        kinds = to_text_array(["one place", "in pieces", "several places"])
        return {
            "Kind of alignment": kinds[np.where(is_ambiguous, 2, piece_counts > 1)],
            "−log10 p": context.neg_log10_p[best_rows],
            "Stretch": context.gather_by_row(alignments.stretch, np.nan)[best_rows],
        }

    def describe_item(self, item: int) -> dict[str, str]:
        fields, self_scores = super().describe_item(item), self.context.result.self_scores
        return fields | (
            {"Score against itself": f"{self_scores[item]:.1f}"} if len(self_scores) else {}
        )
