"""Detect populations that violate the model of a single, consistently coded cross."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from workbench.core.array_types import BoolArray, FloatArray, IntArray, NumericArray
from workbench.methods.markers.datasets import A, B, H, count_bits
from workbench.methods.markers.genetics.crosses import OUTBRED
from workbench.methods.markers.genetics.population import Population
from workbench.methods.markers.ordering.hmm import MIN_UNDERCALL_RATE
from workbench.methods.markers.ordering.layouts import LinkageGroupLayout, OrderedGroup
from workbench.methods.markers.ordering.locus_order import call_genotypes

MIN_SWAPPED_INDIVIDUALS = 4  # fewer can share a crossover by chance
MAX_COMPARED_GROUPS, GAPS_PER_GROUP = 50, 5  # bound the correlation matrix
MIN_CORRELATION, MIN_Z_SCORE = 0.5, 5.5  # a finding must be both strong and significant
BIN_SAMPLE_SIZE, MARKER_SAMPLE_SIZE = 100, 200  # bound the pairwise comparisons
MIN_BRANCH_DISTANCE = 0.5  # on the chain scale; closer bins are expected to be linked
MIN_GAMETES = 50  # with fewer, linkage is weak
MIN_SHARED_CALL_FRACTION = 0.05  # two markers that share fewer of their calls are disjoint
MAX_DISJOINT_PAIR_FRACTION = 0.2  # more disjoint marker pairs suggest two genotyping platforms
MIN_EXPECTED_SHARED_CALLS = 10  # with fewer, a marker pair can be disjoint by chance
MIN_F2_HETEROZYGOSITY, MAX_DH_HETEROZYGOSITY = 0.35, 0.05  # expected: 0.5 and 0


@dataclass(frozen=True)
class PopulationFindings:
    """The anomalies of a population. A statistic is None if it is within its normal range."""

    small_population_size: int | None = None  # individuals
    has_disjoint_marker_sets: bool = False
    branch_markers: tuple[list[str], ...] = ()  # per affected group, two distant, linked markers
    has_duplicated_groups: bool = False
    undercall_rate: float | None = None  # fraction of heterozygotes called as homozygotes
    low_f2_heterozygosity: float | None = None
    high_dh_heterozygosity: float | None = None


def find_allele_swapped_individuals(
    groups: Mapping[int, OrderedGroup], included: BoolArray
) -> BoolArray:
    """Return a mask of the individuals that all recombine at one gap in most groups.

    If some individuals have A and B swapped at some markers, each chromosome is mapped twice, and
    those individuals are the recombinants between its two copies.
    """
    if len(groups) < 2 or next(iter(groups.values())).layout.model.cross.kind == OUTBRED:
        return np.zeros_like(included)
    layouts = [group.layout for group in groups.values()][:MAX_COMPARED_GROUPS]
    is_f2, group_count = layouts[0].model.cross.kind == "f2", len(layouts)
    recombinant = np.concatenate(
        [_find_homozygote_switches(layout) & included for layout in layouts]
    )
    correlation = _compute_correlations(recombinant[:, included]).reshape(
        len(recombinant), group_count, GAPS_PER_GROUP
    )
    typical = np.sort(correlation.max(2), axis=1)[:, (group_count - 1) // 2]
    matching_gaps = correlation[typical.argmax()].argmax(1) + GAPS_PER_GROUP * np.arange(
        group_count
    )
    # A swap is invisible in heterozygotes, so each gap of an F2 shows only half of the set.
    affected = recombinant[matching_gaps].sum(0) > (0 if is_f2 else group_count / 2)
    is_significant = typical.max() > _compute_correlation_threshold(included) / (1 + is_f2)
    return affected & bool(
        is_significant and MIN_SWAPPED_INDIVIDUALS <= affected.sum() <= included.sum() / 2
    )


def _find_homozygote_switches(layout: LinkageGroupLayout) -> BoolArray:
    """Return [gap, individual] flags of A-to-B switches, at the gaps that they dominate most."""
    steps = np.abs(np.diff(call_genotypes(layout.genotypes), axis=0))
    switches = steps == layout.model.cross.state_count - 1
    counts = switches.sum(1)
    counts *= (counts >= MIN_SWAPPED_INDIVIDUALS) & (2 * counts > np.count_nonzero(steps, axis=1))
    top_gaps = np.argsort(-counts, kind="stable")[: min(GAPS_PER_GROUP, np.count_nonzero(counts))]
    return np.pad(switches[top_gaps], ((0, GAPS_PER_GROUP - len(top_gaps)), (0, 0)))


def _compute_correlation_threshold(included: BoolArray) -> float:
    return max(MIN_CORRELATION, MIN_Z_SCORE / np.sqrt(included.sum()))


def _compute_correlations(rows: NumericArray | BoolArray) -> FloatArray:
    centred = rows - rows.mean(1, keepdims=True)
    scaled = centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-6)
    return scaled @ scaled.T


def _find_branch(layout: LinkageGroupLayout, included: BoolArray) -> tuple[int, int] | None:
    """Return two distant bins that are linked far more tightly than the bins between allow."""
    from scipy.ndimage import median_filter

    bins = np.unique(np.linspace(0, layout.locus_order.size - 1, BIN_SAMPLE_SIZE).astype(int))
    dosage = (layout.model.cross.contrasts[0] @ layout.genotypes[bins])[:, included]
    observed = np.abs(_compute_correlations(dosage)).clip(max=0.99)
    positions = layout.locus_order.positions[bins]
    distance = (positions - positions[:, None]).clip(0)
    downstream = np.where(distance > 0, median_filter(observed, (1, 5), mode="nearest"), 0.99)
    expected = np.maximum(np.minimum.accumulate(downstream, axis=1), np.exp(-2 * distance)).clip(
        max=0.99
    )
    call_count = np.count_nonzero(layout.totals[bins].any(1), axis=1)
    z_score = (np.arctanh(observed) - np.arctanh(expected)) * np.sqrt(
        np.minimum.outer(call_count, call_count)
    )
    z_score *= (distance > MIN_BRANCH_DISTANCE) & (observed > MIN_CORRELATION)
    first, second = bins[list(np.unravel_index(z_score.argmax(), z_score.shape))].tolist()
    return (first, second) if z_score.max() > MIN_Z_SCORE else None


def check_population(
    population: Population, groups: Mapping[int, OrderedGroup]
) -> PopulationFindings:
    if not groups:
        return PopulationFindings()
    included_count = int(population.included.sum())
    is_small = included_count * population.cross.gamete_count < MIN_GAMETES
    placed = np.concatenate([group.markers for group in groups.values()])
    sample = placed[:: len(placed) // MARKER_SAMPLE_SIZE + 1]
    # Disjoint marker sets cause branches and duplicated groups, so those are not reported too.
    has_families = len(population.data.family_names) > 1
    is_disjoint = not has_families and _has_disjoint_marker_sets(population, sample)
    layouts = [group.layout for group in groups.values()]
    return PopulationFindings(
        small_population_size=included_count if is_small else None,
        has_disjoint_marker_sets=is_disjoint,
        branch_markers=() if is_disjoint else _find_branch_markers(population, groups),
        has_duplicated_groups=(
            not is_disjoint and _has_duplicated_groups(groups, population.included)
        ),
        undercall_rate=_find_undercall_rate(layouts),
        low_f2_heterozygosity=_find_low_f2_heterozygosity(population, layouts),
        high_dh_heterozygosity=_find_high_dh_heterozygosity(population, sample),
    )


def _find_branch_markers(
    population: Population, groups: Mapping[int, OrderedGroup]
) -> tuple[list[str], ...]:
    names = population.data.names
    return tuple(
        [names[markers[layout.locus_order.loci == locus][0]] for locus in loci]
        for markers, layout in groups.values()
        if (loci := _find_branch(layout, population.included))
    )


def _has_duplicated_groups(groups: Mapping[int, OrderedGroup], included: BoolArray) -> bool:
    if len(groups) < 4:
        return False
    counts = np.array(
        [group.layout.crossovers[included] for group in groups.values()][:MAX_COMPARED_GROUPS]
    )
    correlation = np.sort(_compute_correlations(counts), axis=1)[:, :-1]
    excess = np.median(correlation[:, -1] - np.median(correlation, axis=1))
    return bool(excess > _compute_correlation_threshold(included))


def _has_disjoint_marker_sets(population: Population, markers: IntArray) -> bool:
    known = np.bitwise_or.reduce(population.alleles[markers], axis=(1, 2))
    call_counts, shared = count_bits(known), count_bits(known[:, None] & known)
    smaller = np.minimum.outer(call_counts, call_counts)
    expected = np.outer(call_counts, call_counts) / population.included.sum()
    disjoint = (shared < MIN_SHARED_CALL_FRACTION * smaller) & (
        expected >= MIN_EXPECTED_SHARED_CALLS
    )
    return bool(disjoint.mean() > MAX_DISJOINT_PAIR_FRACTION)


def _average_over_bins(values: Sequence[float], layouts: Sequence[LinkageGroupLayout]) -> float:
    return float(np.average(values, weights=[layout.locus_order.size for layout in layouts]))


def _find_undercall_rate(layouts: Sequence[LinkageGroupLayout]) -> float | None:
    rate = _average_over_bins([layout.model.undercall_rate for layout in layouts], layouts)
    return rate if rate > MIN_UNDERCALL_RATE else None


def _find_low_f2_heterozygosity(
    population: Population, layouts: Sequence[LinkageGroupLayout]
) -> float | None:
    layouts = [layout for layout in layouts if not layout.model.cross.sex_linked]
    if population.cross.kind != "f2" or not layouts:
        return None
    fractions = [layout.genotypes[:, 1][:, population.included].mean() for layout in layouts]
    heterozygosity = _average_over_bins(fractions, layouts)
    return heterozygosity if heterozygosity < MIN_F2_HETEROZYGOSITY else None


def _find_high_dh_heterozygosity(population: Population, markers: IntArray) -> float | None:
    if population.cross.kind != "dh":
        return None
    calls = population.data.unpack_calls(markers)[:, population.included]
    heterozygosity = float(np.mean(calls[np.isin(calls, [A, H, B])] == H))
    return heterozygosity if heterozygosity > MAX_DH_HETEROZYGOSITY else None
