"""Graphical genotypes: a group's raw and corrected calls, with the individuals sorted."""

from dataclasses import dataclass

import numpy as np

from workbench.core.array_types import FloatArray, IntArray
from workbench.maps.model import Map
from workbench.methods.markers.datasets import NOT_A, NOT_B, A, B, H
from workbench.methods.markers.genetics.crosses import OUTBRED
from workbench.methods.markers.ordering.marker_fits import ALLOWED_RATIO
from workbench.methods.markers.review.analysis import (
    GeneticMapContext,
    GroupAnalysis,
)

CONTEXT_BINS = 15  # shown on each side of a selection


@dataclass(frozen=True, eq=False)
class GraphicalGenotypes:
    """Columns are the markers of `analysis`. Methods return arrays [column, shown individual]."""

    context: GeneticMapContext
    analysis: GroupAnalysis
    title: str
    individuals: IntArray
    initial_columns: tuple[int, int]
    observed_calls: tuple[int, ...]

    def get_row_names(self) -> list[str]:
        return self.context.data.individuals[self.individuals].tolist()

    def list_call_types(self, raw: bool) -> tuple[int, ...]:
        return self.observed_calls if raw else tuple(self.analysis.state_calls.tolist())

    def get_raw_calls(self, columns: IntArray) -> IntArray:
        markers = self.analysis.markers[columns]
        phase_flipped = self.analysis.phase_flipped[columns]
        return self.context.get_phased_calls(markers, phase_flipped)[:, self.individuals]

    def get_corrected_calls(self, columns: IntArray) -> IntArray:
        return self.analysis.corrected[self.analysis.loci[columns]][:, self.individuals]

    def compute_error_lods(self, columns: IntArray) -> FloatArray:
        return self.context.compute_error_lods(self.analysis, columns)[:, self.individuals]


class GraphicalHaplotypes(GraphicalGenotypes):
    """An outbred cross. `individuals` indexes gametes: the mothers', and then the fathers'.

    A and B stand for the parent's two haplotypes.
    """

    def get_row_names(self) -> list[str]:
        names = self.context.data.individuals.tolist()
        gametes = [f"{name}, {parent}" for parent in ("maternal", "paternal") for name in names]
        return [gametes[index] for index in self.individuals]

    def list_call_types(self, raw: bool) -> tuple[int, ...]:
        return A, B

    def get_raw_calls(self, columns: IntArray) -> IntArray:
        """Return each call's verdict on one haplotype, given the other parent's."""
        analysis = self.analysis
        calls = self.context.get_population().encode_calls(
            analysis.markers[columns], analysis.phases[columns]
        )
        calls = calls.reshape(len(columns), 2, 2, -1)
        genotypes = analysis.layout.genotypes[analysis.loci[columns]].reshape(calls.shape)
        maternal = (calls * genotypes.sum(1, keepdims=True)).sum(2)
        paternal = (calls * genotypes.sum(2, keepdims=True)).sum(1)
        first, second = np.concatenate([maternal, paternal], axis=2)[
            :, :, self.individuals
        ].transpose(1, 0, 2)
        return np.select([second < ALLOWED_RATIO * first, first < ALLOWED_RATIO * second], [A, B])

    def get_corrected_calls(self, columns: IntArray) -> IntArray:
        return split_haplotypes(self.analysis.corrected[self.analysis.loci[columns]])[
            :, self.individuals
        ]

    def compute_error_lods(self, columns: IntArray) -> FloatArray:
        return np.tile(self.context.compute_error_lods(self.analysis, columns), 2)[
            :, self.individuals
        ]


def split_haplotypes(corrected: IntArray) -> IntArray:
    return np.where(np.hstack([corrected & 2, corrected & 1]), B, A)


def build_graphical_genotypes(
    context: GeneticMapContext,
    map: Map,
    analysis: GroupAnalysis,
    selected: IntArray,
    only_recombinants: bool,
) -> GraphicalGenotypes:
    """Sort the individuals by their first crossover in the shown stretch."""
    count = len(analysis.markers)
    selected_columns = np.flatnonzero(np.isin(analysis.markers, selected))
    low, high = 0, count
    if len(selected_columns):
        loci = analysis.loci[selected_columns[[0, -1]]] + (-CONTEXT_BINS, CONTEXT_BINS + 1)
        low, high = analysis.locus_offsets[np.clip(loci, 0, len(analysis.cm))].tolist()
    shown = analysis.corrected[analysis.loci[low] : analysis.loci[high - 1] + 1]
    included = context.get_population(map).included
    if is_outbred := context.cross.kind == OUTBRED:
        shown = split_haplotypes(shown)
    parent = np.arange(shown.shape[1]) // len(included)
    changed = shown != shown[0]
    first_change = np.where(changed.any(0), changed.argmax(0), len(shown))
    individuals = np.lexsort((first_change, shown[0], parent))
    visible = np.resize(included, len(parent)) & (changed.any(0) | (not only_recombinants))
    sample = slice(None, None, count // 2_000 + 1)
    sampled_calls = np.unique(
        context.get_phased_calls(analysis.markers[sample], analysis.phase_flipped[sample])
    )
    observed_calls = tuple(call for call in (A, H, B, NOT_B, NOT_A) if call in sampled_calls)
    title = map.groups[int(map.placements.group[analysis.markers[0]])].name
    return (GraphicalHaplotypes if is_outbred else GraphicalGenotypes)(
        context, analysis, title, individuals[visible[individuals]], (low, high), observed_calls
    )
