"""Configurations: the parental genotypes and phases that a marker can have in one family."""

from itertools import product
from typing import NamedTuple

import numpy as np

from workbench.core.array_types import FloatArray, IntArray
from workbench.methods.markers.genetics.crosses import OUTBRED, Cross

HEMIZYGOUS_PRIOR = 0.01  # of a parent with a null allele, or with one X or Z, against two alleles
NO_PARENT, MOTHER, FATHER = -1, 0, 1


class Configurations(NamedTuple):
    """One row per configuration."""

    genotypes: IntArray  # [configuration, state]: the genotype of an offspring in that state
    parent_genotypes: IntArray  # [configuration, parent]: as its reads show it
    log_priors: FloatArray
    hemizygous_parent: IntArray


def list_configurations(cross: Cross, has_segregation_types: bool) -> Configurations:
    """Genotypes are allele dosages or, with `has_segregation_types`, the unphased states."""
    rows: list[tuple[list[int], list[int], int]]
    if has_segregation_types:
        rows = [([state ^ flips for state in range(4)], [1, 1], NO_PARENT) for flips in range(4)]
    elif cross.kind == OUTBRED:
        rows = _list_outbred_rows()
    else:
        dosages = [[0, 1, 2]] if cross.state_count == 3 else [[0, 2]]
        dosages = [[0, 1], [2, 1]] if cross.kind == "bc" else dosages
        rows = [(row, [0, 2], NO_PARENT) for row in dosages]
        rows += [(row[::-1], [2, 0], NO_PARENT) for row in dosages]
        rows += [([dosage] * cross.state_count, [dosage] * 2, NO_PARENT) for dosage in range(3)]
    genotypes, parent_genotypes, hemizygous_parent = map(np.array, zip(*rows, strict=True))
    log_priors = np.where(hemizygous_parent == NO_PARENT, 0, np.log(HEMIZYGOUS_PRIOR))
    return Configurations(genotypes, parent_genotypes, log_priors, hemizygous_parent)


def _list_outbred_rows() -> list[tuple[list[int], list[int], int]]:
    haplotype_pairs = [pair for pair in product((0, 1, None), repeat=2) if pair != (None, None)]
    rows = []
    for mother, father in product(haplotype_pairs, repeat=2):
        if None not in mother or None not in father:
            offspring = [_get_apparent_dosage(pair) for pair in product(mother, father)]
            parents = [_get_apparent_dosage(mother), _get_apparent_dosage(father)]
            hemizygous = MOTHER if None in mother else FATHER if None in father else NO_PARENT
            # Where the missing allele changes no offspring, the ordinary configuration serves.
            if hemizygous == NO_PARENT or len(set(offspring)) > 1:
                rows.append((offspring, parents, hemizygous))
    return rows


def _get_apparent_dosage(pair: tuple[int | None, ...]) -> int:
    """A single allele reads like a homozygote."""
    alleles = [allele for allele in pair if allele is not None]
    return alleles[0] + alleles[-1]
