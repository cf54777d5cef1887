"""The analysis of single molecules and pairs, shared by alignments and assemblies."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import FloatArray, IntArray
from workbench.core.errors import WorkbenchError
from workbench.maps.analyzer import MapAnalyzer
from workbench.maps.model import Map
from workbench.maps.thresholds import ItemLinks
from workbench.methods.optical.aligner.aligner import EXHAUSTIVE, Aligner, AlignerOptions
from workbench.methods.optical.aligner.results import Alignments
from workbench.methods.optical.aligner.scores import OVERHANG
from workbench.methods.optical.datasets import SiteMaps
from workbench.methods.optical.noise.model import OpticalNoiseModel
from workbench.methods.optical.review.ladder import Ladder
from workbench.methods.optical.review.stacks import MoleculeStack
from workbench.methods.optical.review.variants.stack import VariantStackBuilder
from workbench.methods.optical.variants.records import Variant, VariantFlank

MAX_NEIGHBOUR_COUNT, MAX_ANCHOR_COUNT = 300, 48  # bound the time of one pairwise request
MAX_LISTED_PLACEMENTS = 200  # of one molecule, in the view's drop-down list


class PlacementDetails(NamedTuple):
    """One placement of a molecule, as the alignment view shows it."""

    row: int
    ladder: Ladder
    contig: str
    summary: str
    rows_by_label: dict[str, int]  # all placements of the molecule
    is_selectable: bool = False


class MoleculeAnalyzer(MapAnalyzer):
    def __init__(
        self, molecules: SiteMaps, noise: OpticalNoiseModel, reference: SiteMaps | None
    ) -> None:
        super().__init__()
        self.molecules = molecules
        self.noise = noise
        self.reference = reference

    @cached_property
    def reference_aligner(self) -> Aligner:
        assert self.reference is not None
        return Aligner(self.reference, self.noise)

    @abstractmethod
    def get_variants(self, map: Map, job: Job) -> Sequence[Variant]: ...

    @property
    @abstractmethod
    def placed_intervals(self) -> tuple[IntArray, FloatArray, FloatArray]:
        """The indices of the placed molecules, and their starts and ends on one axis."""

    @abstractmethod
    def inspect_placement(self, map: Map, row: int) -> PlacementDetails: ...

    def build_variant_stacks(
        self, variant: Variant, job: Job
    ) -> list[tuple[VariantFlank, MoleculeStack]]:
        builder = VariantStackBuilder(self.molecules, self.reference_aligner, variant, job)
        return builder.build_stacks()

    def score_pairs(self, first_items: IntArray, second_items: IntArray) -> FloatArray:
        """Align the molecules to each other; a pair that scores no better than chance gets 0."""
        molecules = self.molecules.strip_metadata()
        scores = np.zeros((len(first_items), len(second_items)))
        if scores.size:
            noise, anchor_count = self.noise, min(len(second_items) + 2, MAX_ANCHOR_COUNT)
            options = AlignerOptions(
                ends=OVERHANG,
                strategy=EXHAUSTIVE,
                anchor_count=anchor_count,
                min_score=0,
                weak_anchor_ratio=0,
            )
            aligner = Aligner(
                molecules.select_maps(second_items), noise.to_pairwise_model(), options
            )
            alignments = aligner.align_queries(molecules.select_maps(first_items), Job(1))
            np.maximum.at(scores, (alignments.query, alignments.target), alignments.score)
        return scores

    def find_links(self, items: IntArray) -> ItemLinks:
        """Return the significant pairs among molecules whose placements overlap."""
        placed, start, end = self.placed_intervals
        overlap = np.zeros(len(placed))
        for index in np.flatnonzero(np.isin(placed, items)).tolist():
            overlap = np.maximum(
                overlap, np.minimum(end, end[index]) - np.maximum(start, start[index])
            )
        candidates = np.flatnonzero(overlap > 0)
        neighbours = placed[
            candidates[np.argsort(-overlap[candidates], kind="stable")[:MAX_NEIGHBOUR_COUNT]]
        ]
        scores = self.score_pairs(items, neighbours)
        first, second = np.nonzero(
            (scores > np.log(1 + len(neighbours)) + 5) & (items[:, None] != neighbours)
        )
        return ItemLinks(items[first], neighbours[second], scores[first, second])

    def explain_pair(self, first_item: int, second_item: int) -> str:
        first, second = self.molecules.names[[first_item, second_item]]
        score = self.score_pairs(np.array([first_item]), np.array([second_item]))[0, 0]
        if not score:
            return f"Molecules {first} and {second} do not align to each other."
        return (
            f"Molecules {first} and {second} align to each other with a score of {score:.1f}. "
            "Unrelated molecules seldom pass 10."
        )

    def describe_item(self, item: int) -> dict[str, str]:
        return {
            "Length": f"{self.molecules.lengths[item] / 1000:,.0f} kb",
            "Sites": f"{len(self.molecules.get_sites(item)):,}",
        }


def create_unaligned_error(map: Map, row: int, default_reason: str) -> WorkbenchError:
    flaw, name = map.placements.flaw[row], map.items[map.placements.item[row]]
    return WorkbenchError(
        f"Molecule {name} {f'was left out ({flaw})' if flaw else default_reason}."
    )


def format_alignment_summary(
    name: str, alignments: Alignments, index: int, *extra_fields: str
) -> str:
    fields = [
        f"Molecule {name}" + ", reversed" * bool(alignments.strand[index] < 0),
        f"score {alignments.score[index]:.1f}",
        *extra_fields,
        f"stretch {alignments.stretch[index]:.3f}",
    ]
    return "; ".join(filter(None, fields))


def list_placements(map: Map, row: int, format_label: Callable[[int], str]) -> dict[str, int]:
    """Return all rows of the molecule in `row`, keyed by a label that is numbered if needed."""
    rows = np.flatnonzero(map.placements.item == map.placements.item[row])
    rows = np.union1d(rows[:MAX_LISTED_PLACEMENTS], [row]).tolist()
    return {
        f"{number}. " * (len(rows) > 1) + format_label(other_row): other_row
        for number, other_row in enumerate(rows, 1)
    }


def format_region(contig: str, start: float, end: float) -> str:
    return f"{contig} at {start / 1e6:,.2f}–{end / 1e6:,.2f} Mb"
