"""Simulated meiosis. A chromosome is the ascending cM positions at which its parent changes.

A chromosome starts with the first parent; a change at -1 makes it start with the second.
"""

import numpy as np
from numpy.random import Generator

from workbench.core.array_types import FloatArray, IntArray

Homologs = tuple[FloatArray, FloatArray]

FIRST_PARENT, SECOND_PARENT = np.empty(0), np.array([-1.0])
HYBRID: Homologs = FIRST_PARENT, SECOND_PARENT


def get_parent_at(chromosome: FloatArray, positions: FloatArray) -> IntArray:
    """Return 0 for the first parent and 1 for the second, at each of `positions`."""
    return (np.searchsorted(chromosome, positions, "right") & 1).astype(np.uint8)


def simulate_gamete(rng: Generator, homologs: Homologs, length: float) -> FloatArray:
    """Return a recombinant chromosome of `length` cM, without crossover interference."""
    crossovers = np.sort(rng.uniform(0, length, rng.poisson(length / 100)))
    positions = np.unique(np.concatenate([SECOND_PARENT, crossovers, *homologs]))
    strand = get_parent_at(crossovers, positions) ^ rng.integers(2)
    parents = np.where(
        strand, get_parent_at(homologs[0], positions), get_parent_at(homologs[1], positions)
    )
    return positions[np.diff(parents, prepend=0) != 0]


def simulate_individual(rng: Generator, cross: str, length: float, generation: int) -> Homologs:
    """Return one individual's homologs. For inbred lines, `generation` is the n of Fn."""

    def simulate_offspring(mother: Homologs, father: Homologs) -> Homologs:
        return simulate_gamete(rng, mother, length), simulate_gamete(rng, father, length)

    if cross in ("dh", "bc"):
        gamete = simulate_gamete(rng, HYBRID, length)
        return gamete, gamete if cross == "dh" else FIRST_PARENT
    mother = father = HYBRID
    for _ in range(1 if cross == "f2" else generation - 1):
        daughter = simulate_offspring(mother, father)
        mother, father = (
            daughter,
            simulate_offspring(mother, father) if cross == "ril-sib" else daughter,
        )
    return mother
