"""Recognize X and Z chromosomes from a group's genotypes, and refit their distances."""

from dataclasses import replace

import numpy as np

from workbench.core.array_types import AnyArray, BoolArray, FloatArray, IntArray
from workbench.methods.markers.datasets import MarkerPositions
from workbench.methods.markers.likelihoods.configurations import FATHER, MOTHER
from workbench.methods.markers.likelihoods.population import LikelihoodPopulation
from workbench.methods.markers.ordering.hmm import Calls
from workbench.methods.markers.ordering.layouts import LinkageGroupLayout, fit_fixed_layout
from workbench.methods.markers.ordering.locus_order import call_genotypes

AUTOSOME, X_CHROMOSOME, Z_CHROMOSOME = range(3)
SEX_CHROMOSOME_LABELS = ("x", "chrx", "z", "chrz")
MIN_HEMIZYGOUS_FRACTION = 0.3  # of a group's segregating markers; null alleles are far rarer
MIN_DIRECT_SWITCHES, MIN_SWITCH_FRACTION = 5, 0.2  # individuals, and of those with a crossover
MAX_THREE_GENOTYPE_FRACTION = 0.03  # of the individuals; errors and mislabelled samples


def find_hemizygous_parent(population: LikelihoodPopulation, phases: AnyArray) -> int:
    """Return X_CHROMOSOME if fathers have one copy of the group, Z_CHROMOSOME if mothers."""
    table, chosen = population.configurations, phases["configuration"]
    parents = table.hemizygous_parent[chosen[np.ptp(table.genotypes, axis=1)[chosen] > 0]]
    for parent, chromosome in ((FATHER, X_CHROMOSOME), (MOTHER, Z_CHROMOSOME)):
        if np.count_nonzero(parents == parent) > MIN_HEMIZYGOUS_FRACTION * len(parents):
            return chromosome
    return AUTOSOME


def is_sex_linked(
    data: MarkerPositions, markers: IntArray, layout: LinkageGroupLayout, included: BoolArray
) -> bool:
    """On the X of an F2, males switch between A and B directly, and nobody has A, H and B."""
    kind = layout.model.cross.kind
    if kind not in ("f2", "ril-sib"):
        return False
    if data.find_majority_chromosome(markers).lower() in SEX_CHROMOSOME_LABELS:
        return True
    if kind != "f2":
        return False
    corrected = call_genotypes(layout.genotypes)[:, included]
    calls = layout.totals[:, :, included]
    # Smoothing may put a heterozygote between A and B, so only well-supported bins count.
    confident = (layout.genotypes[:, :, included].max(1) > 0.99) & calls.any(1)
    has_a, has_h, has_b = (((corrected == state) & confident).any(0) for state in range(3))
    direct = np.count_nonzero(has_a & has_b & ~has_h)
    recombinant = np.count_nonzero(has_a.astype(int) + has_h + has_b > 1)
    return bool(
        direct >= max(MIN_DIRECT_SWITCHES, MIN_SWITCH_FRACTION * recombinant)
        and np.mean(has_a & has_h & has_b) <= MAX_THREE_GENOTYPE_FRACTION
        and has_h.mean() > 0.1
    )


def refit_as_sex_linked(
    calls: Calls, layout: LinkageGroupLayout, weights: FloatArray
) -> LinkageGroupLayout:
    model = replace(layout.model, cross=replace(layout.model.cross, sex_linked=True))
    return fit_fixed_layout(calls, layout.locus_order, model, weights)
