"""The analyzer of an optical assembly."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import FloatArray, IntArray, TextArray
from workbench.core.charts import Chart, Columns
from workbench.core.datasets import Dataset, to_text_array
from workbench.core.errors import WorkbenchError
from workbench.maps.analyzer import GroupScores, JoinFit, Track
from workbench.maps.doubts import Doubt
from workbench.maps.edits import Join, Places
from workbench.maps.model import UNPLACED, Map
from workbench.maps.thresholds import ThresholdProfile
from workbench.methods.optical.alignment.placements import gather_by_row
from workbench.methods.optical.assembly.contigs import ConsensusContigs
from workbench.methods.optical.assembly.join_support import compute_join_confidence
from workbench.methods.optical.assembly.placements import compute_row_join_scores
from workbench.methods.optical.curation.curated_assembly import CuratedAssembly
from workbench.methods.optical.review.assembly import join_fits, thresholds
from workbench.methods.optical.review.assembly.consensus_stack import build_consensus_stack
from workbench.methods.optical.review.assembly.doubts import find_doubts
from workbench.methods.optical.review.assembly.round_report import (
    build_round_charts,
    build_rounds_table,
)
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
from workbench.methods.optical.review.stacks import MoleculeStack
from workbench.methods.optical.variants.records import Variant


def build_sites_table(contigs: ConsensusContigs) -> Columns:
    """Return a row for each site. Spread and confidence are those of the following interval."""
    return {
        "contig": contigs.names[contigs.map_indices],
        "position": contigs.positions.round(),
        "spread_bp": np.where(contigs.is_open_end, np.nan, contigs.spread.round()),
        "depth": contigs.coverage.astype(np.int64),
        "support": contigs.occurrence.astype(np.int64),
        "join_confidence": np.where(
            contigs.is_open_end, np.nan, compute_join_confidence(contigs.joins)
        ),
    }


class OpticalAssemblyAnalyzer(MoleculeAnalyzer):
    def __init__(self, map: Map, datasets: Sequence[Dataset]) -> None:
        self.assembly = assembly = CuratedAssembly(map, datasets)
        super().__init__(assembly.molecules, assembly.noise, assembly.reference)

    def get_variants(self, map: Map, job: Job) -> Sequence[Variant]:
        return self.assembly.get_variants(map, job).variants

    @cached_property
    def placed_intervals(self) -> tuple[IntArray, FloatArray, FloatArray]:
        alignments, contigs = self.assembly.result.alignments, self.assembly.result.contigs
        best, origins = alignments.is_best, contigs.origins[alignments.target]
        start, end = origins + alignments.target_start, origins + alignments.target_end
        return alignments.query[best], start[best], end[best]

    def compute_group_scores(self, map: Map, group: int) -> GroupScores:
        consensus, rows = self.assembly.get_consensus(map, group), map.rows(group)
        contig, order = consensus.contig, np.argsort(rows)
        member = order[np.searchsorted(rows[order], consensus.rows)]
        scores = np.bincount(member, consensus.pileup.alignments.score, len(rows)).astype(float)
        tracks = (
            Track("Depth", "curve", contig.positions, contig.coverage),
            Track("Sites", "ticks", contig.positions, contig.occurrence / contig.coverage.clip(1)),
        )
        confidence = compute_join_confidence(
            compute_row_join_scores(contig, map.placements.middle[rows])
        )
        return GroupScores(float(scores.sum()), rows, scores, confidence, tracks, consensus)

    def inspect_placement(self, map: Map, row: int) -> PlacementDetails:
        placements, group = map.placements, int(map.placements.group[row])
        consensus = None if group == UNPLACED else self.assembly.get_consensus(map, group)
        if consensus is None or row not in consensus.rows:
            raise create_unaligned_error(map, row, "aligns to no consensus where it lies")
        alignments, index = consensus.pileup.alignments, int(np.argmax(consensus.rows == row))

        def describe_row(other_row: int) -> str:
            contig = map.groups.get(int(placements.group[other_row]))
            return (
                format_region(contig.name, placements.start[other_row], placements.end[other_row])
                if contig
                else "not placed"
            )

        return PlacementDetails(
            row,
            build_ladder(alignments, index, self.molecules, consensus.contig, self.noise),
            map.groups[group].name,
            format_alignment_summary(map.items[placements.item[row]], alignments, index),
            list_placements(map, row, describe_row),
        )

    def build_piece_layout(self, map: Map, group: int, job: Job) -> PieceLayout:
        comparison = self.assembly.get_variants(map, job).comparison
        contig, alignments = list(map.groups).index(group), comparison.alignments
        pieces = alignments.select_rows(alignments.query == contig)
        if not len(pieces):
            raise WorkbenchError(f"{map.groups[group].name} matches no part of the reference.")
        return build_piece_layout(pieces, comparison.contigs, contig, comparison.reference)

    def build_stack(self, map: Map, group: int, position: float) -> MoleculeStack:
        return build_consensus_stack(
            self.assembly.get_consensus(map, group).pileup, position, self.noise
        )

    def find_doubts(self, map: Map, job: Job) -> list[Doubt]:
        return find_doubts(self.assembly, map, job)

    def compute_threshold_profile(self, map: Map, job: Job) -> ThresholdProfile:
        return thresholds.build_threshold_profile(self.assembly, map)

    def rebuild_at_threshold(self, map: Map, threshold: float, job: Job) -> Map:
        return thresholds.apply_threshold(self.assembly, map, threshold)

    def find_best_join(self, map: Map, keep: int, other: int) -> JoinFit:
        return join_fits.find_best_join(self.assembly, map, keep, other)

    def fit_join(self, map: Map, join: Join) -> JoinFit:
        return join_fits.score_join(self.assembly, map, join)

    def find_best_places(self, map: Map, rows: IntArray) -> Places:
        """Return the best position of each row, and so of each piece of a split molecule."""
        job, placements = Job(), map.placements
        contigs, keys = self.assembly.get_contigs(map, job), np.array([*map.groups, UNPLACED])
        alignments = self.assembly.create_mapper(job).search_molecules(
            contigs, np.unique(placements.item[rows])
        )
        selected = np.full(len(rows), -1)
        for index, row in enumerate(rows.tolist()):
            item = placements.item[row]
            candidates = np.arange(*np.searchsorted(alignments.query, [item, item + 1]))
            item_range = np.array([placements.item_start[row], placements.item_end[row]], float)
            start, end = item_range * self.assembly.molecules.lengths[item]
            overlap = np.minimum(alignments.query_end[candidates], end) - np.maximum(
                alignments.query_start[candidates], start
            )
            if (overlap > 0).any():
                selected[index] = candidates[np.argmax(overlap)]
        return Places(
            rows,
            keys[gather_by_row(alignments.target, selected, -1)],
            gather_by_row(alignments.target_start, selected, np.nan),
            gather_by_row(alignments.target_end, selected, np.nan),
            gather_by_row(alignments.strand, selected, 0),
        )

    def build_charts(self, map: Map, job: Job) -> list[Chart]:
        result = self.assembly.result
        noise = create_noise_charts(
            result.alignments, self.assembly.molecules, result.contigs, result.noise
        )
        return noise + build_round_charts(result.rounds)

    def build_tables(self, map: Map, job: Job) -> dict[str, Columns]:
        return {
            "Consensus sites": build_sites_table(self.assembly.get_contigs(map, job)),
            "Rounds": build_rounds_table(self.assembly.result.rounds),
            "Noise model": create_noise_table(self.assembly.noise),
        }

    def get_colourings(self, map: Map) -> dict[str, TextArray]:
        alignments = self.assembly.result.alignments
        best = self.assembly.row_alignment[: len(map.items)]
        aligned = (map.placements.item_end - map.placements.item_start)[map.best_rows]
        return {
            "Aligned part": to_text_array(np.where(aligned > 0.9, "whole", "in part")),
            "Stretch": gather_by_row(alignments.stretch, best, np.nan),
        }
