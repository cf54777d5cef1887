"""A simulated sample genome: a rearranged reference, with liftover back to the reference."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from workbench.core.array_types import FloatArray, IntArray
from workbench.core.arrays import compute_prefix_sums
from workbench.core.errors import WorkbenchError
from workbench.methods.optical.datasets import SiteMaps
from workbench.methods.optical.regions.gaps import find_reference_gaps

INDEL, INVERSION, TRANSLOCATION, GAIN, LOSS = "indel", "inversion", "translocation", "gain", "loss"
DUPLICATION, INVERTED_DUPLICATION = "duplication", "inverted duplication"
INDEL_BP, INVERSION_BP = (2e3, 60e3), (80e3, 500e3)  # size ranges, sampled log-uniformly
DUPLICATION_BP = 30e3, 250e3
NOVEL_SEQUENCE = -1  # the group of an inserted segment
SLOT_MARGIN_FRACTION = 0.3  # of a variant's slot on each side, so that variants stay separable


class SimulatedVariant(NamedTuple):
    group: int  # index of the reference contig
    place: int  # bp; the field names are the columns of variants.tsv
    change: int  # bp gained or lost
    kind: str
    end: int
    both: bool  # homozygous
    other_group: int = -1  # a translocation swaps the arms beyond the two positions
    other_place: int = -1


class SampleSegment(NamedTuple):
    group: int
    start: float
    end: float
    strand: int = 1


class ReferenceLocations(NamedTuple):
    """The reference coordinates of positions on a chromosome of the sample."""

    group: IntArray
    position: FloatArray
    strand: IntArray


def sample_variants(
    lengths: FloatArray,
    kinds: Sequence[str],
    copy_bp: float,
    heterozygous: float,
    rng: Generator,
) -> list[SimulatedVariant]:
    """Place each variant in its own slot. A translocation joins chromosomes 2k and 2k + 1."""
    translocation_count = kinds.count(TRANSLOCATION)
    if 2 * translocation_count > len(lengths):
        raise WorkbenchError(
            f"translocations={translocation_count} needs {2 * translocation_count} chromosomes; "
            f"the genome has {len(lengths)}."
        )
    local_kinds = rng.permutation([kind for kind in kinds if kind != TRANSLOCATION]).tolist()
    bounds = np.round(compute_prefix_sums(lengths) / lengths.sum() * len(local_kinds)).astype(int)
    variants: list[SimulatedVariant] = []
    for group, length in enumerate(lengths.tolist()):
        group_kinds = local_kinds[bounds[group] : bounds[group + 1]] + [TRANSLOCATION] * (
            group < 2 * translocation_count
        )
        for slot, kind in enumerate(rng.permutation(group_kinds).tolist()):
            change, size = _sample_size(kind, copy_bp, rng)
            free_bp = length / len(group_kinds) - size
            if free_bp < size:
                raise WorkbenchError(
                    f"{len(kinds)} variants do not fit in the genome. "
                    "Raise genome_mb or lower copy_kb."
                )
            position = int(
                slot * length / len(group_kinds)
                + free_bp * rng.uniform(SLOT_MARGIN_FRACTION, 1 - SLOT_MARGIN_FRACTION)
            )
            is_homozygous = bool(rng.random() >= heterozygous)
            variants.append(
                SimulatedVariant(group, position, change, kind, position + size, is_homozygous)
            )
    breakpoints = [variant for variant in variants if variant.kind == TRANSLOCATION]
    pairs = [
        first._replace(other_group=second.group, other_place=second.place)
        for first, second in zip(breakpoints[::2], breakpoints[1::2], strict=True)
    ]
    return sorted([variant for variant in variants if variant.kind != TRANSLOCATION] + pairs)


def _sample_size(kind: str, copy_bp: float, rng: Generator) -> tuple[int, int]:
    """Return the change in length and the affected reference length, both in bp."""
    if kind == INDEL:
        change = int(np.exp(rng.uniform(*np.log(INDEL_BP))) * rng.choice([-1, 1]))
        return change, max(-change, 0)
    if kind == INVERSION:
        return 0, int(np.exp(rng.uniform(*np.log(INVERSION_BP))))
    if kind in (DUPLICATION, INVERTED_DUPLICATION):
        size = int(np.exp(rng.uniform(*np.log(DUPLICATION_BP))))
        return size, size
    size = 0 if kind == TRANSLOCATION else int(copy_bp)
    return -size if kind == LOSS else size, size


def build_chromosomes(
    lengths: FloatArray, variants: Sequence[SimulatedVariant]
) -> list[list[SampleSegment]]:
    chromosomes = []
    for group, length in enumerate(lengths.tolist()):
        segments, cursor = [], 0
        for variant in variants:
            if variant.group == group and variant.kind != TRANSLOCATION:
                segments += [
                    SampleSegment(group, cursor, variant.place),
                    *_create_replacement(variant),
                ]
                cursor = variant.end
        chromosomes.append([*segments, SampleSegment(group, cursor, length)])
    for variant in variants:
        if variant.kind == TRANSLOCATION:
            head, tail = _split_segments(chromosomes[variant.group], variant.place)
            other_head, other_tail = _split_segments(
                chromosomes[variant.other_group], variant.other_place
            )
            chromosomes[variant.group] = head + other_tail
            chromosomes[variant.other_group] = other_head + tail
    return chromosomes


def _create_replacement(variant: SimulatedVariant) -> list[SampleSegment]:
    segment = SampleSegment(variant.group, variant.place, variant.end)
    if variant.kind == INDEL and variant.change > 0:
        return [SampleSegment(NOVEL_SEQUENCE, 0, variant.change)]
    return {
        INVERSION: [segment._replace(strand=-1)],
        GAIN: [segment, segment],
        DUPLICATION: [segment, segment],
        INVERTED_DUPLICATION: [segment, segment._replace(strand=-1)],
    }.get(variant.kind, [])


def _split_segments(
    segments: list[SampleSegment], position: int
) -> tuple[list[SampleSegment], list[SampleSegment]]:
    index = next(
        candidate
        for candidate, segment in enumerate(segments)
        if segment.group != NOVEL_SEQUENCE and segment.end > position
    )
    head, tail = segments[index]._replace(end=position), segments[index]._replace(start=position)
    return [*segments[:index], head], [tail, *segments[index + 1 :]]


def sample_sites(start: float, end: float, spacing_bp: float, rng: Generator) -> FloatArray:
    return np.sort(rng.uniform(start, end, rng.poisson((end - start) / spacing_bp)))


def fill_gaps(reference: SiteMaps, spacing_bp: float, rng: Generator) -> SiteMaps:
    """Return `reference` with random sites in its gaps, since the sample has DNA there."""
    sites = [[reference.get_sites(group)] for group in range(len(reference))]
    for group, start, end in find_reference_gaps(reference).tolist():
        sites[group].append(sample_sites(start, end, spacing_bp, rng))
    return SiteMaps.from_sites(
        [np.sort(np.concatenate(parts)) for parts in sites], reference.lengths
    )


def collect_sites(
    segments: Sequence[SampleSegment], genome: SiteMaps, spacing_bp: float
) -> FloatArray:
    parts, offset = [], 0.0
    for group, start, end, strand in segments:
        # Seeded by size, so that both haplotypes get the same insertion.
        if group == NOVEL_SEQUENCE:
            sites = sample_sites(start, end, spacing_bp, np.random.default_rng(int(end)))
        else:
            sites = genome.get_sites(group)
            sites = sites[slice(*np.searchsorted(sites, [start, end]))]
        parts.append(offset + (sites - start if strand > 0 else end - sites[::-1]))
        offset += end - start
    return np.concatenate(parts)


def map_to_reference(
    segments: Sequence[SampleSegment], positions: FloatArray
) -> ReferenceLocations:
    """Lift `positions` over; one inside an insertion maps to the insertion point."""
    group, start, end, strand = (np.array(column) for column in zip(*segments, strict=True))
    segment_ends = np.cumsum(end - start)
    index = np.searchsorted(segment_ends, positions).clip(max=len(segments) - 1)
    distance_to_end = np.where(group[index] == NOVEL_SEQUENCE, 0, segment_ends[index] - positions)
    index -= group[index] == NOVEL_SEQUENCE
    position = np.where(
        strand[index] > 0, end[index] - distance_to_end, start[index] + distance_to_end
    )
    return ReferenceLocations(group[index], position, strand[index])
