"""Arrange the samples of a dataset as parents and families, and merge families of several files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from workbench.compute.jobs import split_range
from workbench.core.array_types import AnyArray, IntArray
from workbench.core.datasets import to_text_array
from workbench.io.names import deduplicate_names
from workbench.io.paths import describe_sources
from workbench.methods.markers.datasets import (
    A,
    B,
    Genotypes,
    H,
    encode_bitplanes,
    find_name_indices,
)
from workbench.methods.markers.genetics.crosses import OUTBRED
from workbench.methods.markers.io.pedigrees import Family

CHUNK_SIZE = 1 << 13  # markers; bounds the temporary arrays
DEPTHS_BY_CALL = np.zeros((8, 2), np.uint8)  # the reads that a call without depths stands for
DEPTHS_BY_CALL[[A, H, B]] = (8, 0), (8, 8), (0, 8)
OUTBRED_HETEROZYGOSITY = 0.2  # of the sites called in a parent; inbred parents have almost none


def call_depths(depths: IntArray) -> IntArray:
    """Return the calls that `depths` [..., allele] suggest."""
    first, second = np.moveaxis(depths.astype(np.int32), -1, 0)
    is_het = 10 * np.minimum(first, second) > np.maximum(first, second)
    return np.select([is_het, first > second, second > first], [H, A, B]).astype(np.uint8)


def get_depths(data: Genotypes, markers: slice) -> IntArray:
    return (
        DEPTHS_BY_CALL[data.unpack_calls(markers)]
        if data.allele_depths is None
        else data.allele_depths[markers]
    )


def _pool_depths(depths: IntArray, members: Sequence[list[int]]) -> IntArray:
    pooled = depths[:, [samples[0] if samples else 0 for samples in members]]
    for index, samples in enumerate(members):
        if len(samples) != 1:
            totals = depths[:, samples].sum(1)
            pooled[:, index] = totals / np.maximum(totals.max(1, keepdims=True) / 255, 1)
    return pooled


def arrange_families(data: Genotypes, families: Sequence[Family]) -> Genotypes:
    """Return the offspring by family, with replicates pooled and the parents held apart."""
    offspring = [samples for family in families for samples in family.offspring.values()]
    parents = [samples for family in families for samples in (family.mother, family.father)]
    first_samples = [samples[0] for samples in offspring]
    replicated = [index for index, samples in enumerate(offspring) if len(samples) > 1]
    bitplanes, parent_depths = [], []
    depths = (
        None if data.allele_depths is None else np.empty((len(data), len(offspring), 2), np.uint8)
    )
    for start, stop in split_range(len(data), CHUNK_SIZE):
        sample_depths = get_depths(data, rows := slice(start, stop))
        pooled, calls = (
            _pool_depths(sample_depths, offspring),
            data.unpack_calls(rows)[:, first_samples],
        )
        calls[:, replicated] = call_depths(pooled[:, replicated])
        bitplanes.append(encode_bitplanes(calls))
        parent_depths.append(_pool_depths(sample_depths, parents))
        if depths is not None:
            depths[rows] = pooled
    return replace(
        data,
        individuals=to_text_array([name for family in families for name in family.offspring]),
        genotype_bitplanes=np.concatenate(bitplanes),
        phenotypes={name: values[first_samples] for name, values in data.phenotypes.items()},
        allele_depths=depths,
        parent_depths=np.concatenate(parent_depths).reshape(len(data), -1, 2, 2),
        family_names=tuple(family.name for family in families),
        family_sizes=tuple(len(family.offspring) for family in families),
    )


def interpret_parents(data: Genotypes) -> Genotypes:
    """Mark an outbred cross as such; in an inbred one, give the first parent the allele A."""
    assert data.parent_depths is not None
    calls = call_depths(data.parent_depths)
    heterozygosity = (calls == H).sum(0) / np.count_nonzero(calls, axis=0).clip(1)
    if len(data.family_names) > 1 or heterozygosity.min() > OUTBRED_HETEROZYGOSITY:
        return replace(data, cross=OUTBRED)
    if heterozygosity.max() > OUTBRED_HETEROZYGOSITY:  # a backcross's F1, or one parent of two
        return replace(data, parent_depths=data.parent_depths if not calls.any(0).all() else None)
    first, second = calls[:, 0].T
    flip = ((first == B) & (second != B)) | ((second == A) & (first != A))
    arrays = ((data.genotype_bitplanes, 1), (data.allele_depths, -1), (data.parent_depths, -1))
    for array, allele_axis in arrays:
        if array is not None:
            array[flip] = np.flip(array[flip], allele_axis)
    return data


def can_merge_families(parts: Sequence[Genotypes]) -> bool:
    has_types = {part.inheritance_calls is None for part in parts}
    return len(has_types) == 1 and all(part.cross == OUTBRED for part in parts)


def merge_families(paths: Sequence[Path], parts: Sequence[Genotypes]) -> Genotypes:
    """Return one dataset with the markers of all `parts`, matched by name."""
    names = to_text_array(
        list(dict.fromkeys(name for part in parts for name in part.names.tolist()))
    )
    rows = [find_name_indices(part.names, names) for part in parts]

    def join_columns(arrays: Sequence[AnyArray]) -> AnyArray:
        padded = [np.zeros((len(names), *array.shape[1:]), array.dtype) for array in arrays]
        for target, array, part_rows in zip(padded, arrays, rows, strict=True):
            target[part_rows] = array
        return np.concatenate(padded, axis=1)

    fields: dict[str, Any] = {}
    if typed := [part.inheritance_calls for part in parts if part.inheritance_calls is not None]:
        fields["inheritance_calls"] = join_columns(typed)
    if any(part.allele_depths is not None for part in parts):
        fields["allele_depths"] = join_columns([get_depths(part, slice(None)) for part in parts])
    if any(part.parent_depths is not None for part in parts):
        unknown = [
            np.zeros((len(part), len(part.family_offsets) - 1, 2, 2), np.uint8) for part in parts
        ]
        fields["parent_depths"] = join_columns(
            [
                blank if part.parent_depths is None else part.parent_depths
                for part, blank in zip(parts, unknown, strict=True)
            ]
        )
    for column in ("chromosome", "cm", "bp"):
        if all(len(getattr(part, column)) for part in parts):
            fields[column] = np.empty(len(names), getattr(parts[0], column).dtype)
            for part, part_rows in zip(parts[::-1], rows[::-1], strict=True):
                fields[column][part_rows] = getattr(part, column)
    return Genotypes(
        **describe_sources(*paths),
        names=names,
        individuals=to_text_array(
            deduplicate_names([name for part in parts for name in part.individuals.tolist()])
        ),
        genotype_bitplanes=encode_bitplanes(join_columns([part.unpack_calls() for part in parts])),
        cross=OUTBRED,
        family_names=tuple(
            deduplicate_names([name for part in parts for name in part.family_names or [part.name]])
        ),
        family_sizes=tuple(
            size for part in parts for size in np.diff(part.family_offsets).tolist()
        ),
        **fields,
    )
