"""A population whose markers are genotype likelihoods with fitted parameters."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from workbench.core.array_types import AnyArray, BoolArray, FloatArray, IntArray
from workbench.core.formatting import LN_10
from workbench.methods.markers.datasets import Genotypes
from workbench.methods.markers.genetics.crosses import OUTBRED, Cross
from workbench.methods.markers.genetics.linkage import Linkage
from workbench.methods.markers.genetics.population import Population
from workbench.methods.markers.likelihoods import kernels, read_model
from workbench.methods.markers.likelihoods.configurations import Configurations, list_configurations
from workbench.methods.markers.likelihoods.two_point import (
    LinkageFeatures,
    compute_feature_linkage,
    extract_features,
)

PARENT_OUTLIER_RATE = 0.002  # of a parent's genotypes; many offspring can overrule its reads
SEARCH_OUTLIER_RATE = 0.03  # while a marker's position or configuration is still unknown
PRUNING_LOG_RATIO = 7.0  # configurations this much less likely without linkage are not scored
PHASING_GAP_FACTOR, MIN_PHASING_GAP = 1.5, 2e-4  # chain scale; allow for a rough order


@dataclass(frozen=True, eq=False)
class LikelihoodPopulation(Population):
    """Its `phases` are the records of `read_model.create_parameters`, one per marker."""

    @cached_property
    def configurations(self) -> Configurations:
        return list_configurations(self.cross, self.data.inheritance_calls is not None)

    @cached_property
    def _offsets(self) -> IntArray:
        return self.data.family_offsets

    def _get_reads(self, markers: IntArray) -> read_model.ReadCounts:
        assert self.data.allele_depths is not None
        return read_model.scale_depths(self.data.allele_depths[markers] * self.included[:, None])

    def _compute_likelihoods(self, markers: IntArray, phases: AnyArray) -> FloatArray:
        data = self.data
        if data.allele_depths is not None:
            return read_model.compute_read_likelihoods(self._get_reads(markers), phases)
        if data.inheritance_calls is not None:
            return read_model.compute_call_likelihoods(
                data.inheritance_calls[markers] * self.included, 4
            )
        return read_model.compute_call_likelihoods(data.unpack_calls(markers) * self.included, 3)

    def _compute_genotype_frequencies(self, genotype_count: int) -> FloatArray:
        """Return the expected frequencies [configuration, genotype]."""
        indicators = self.configurations.genotypes[:, :, None] == np.arange(genotype_count)
        return (self.cross.genotype_frequencies @ indicators).astype(np.float32)

    def _prepare_search(
        self, markers: IntArray, phases: AnyArray
    ) -> tuple[tuple[FloatArray, FloatArray, IntArray, IntArray], FloatArray]:
        """Return the kernels' first arguments, and the configurations' log odds without linkage.

        The priors are scaled so that a score is relative to the marker being unlinked.
        """
        table = self.configurations
        likelihoods = read_model.add_outliers(
            self._compute_likelihoods(markers, phases), SEARCH_OUTLIER_RATE
        )
        ratios, ratio_index = np.unique(
            self._compute_genotype_frequencies(likelihoods.shape[1]), axis=0, return_inverse=True
        )
        marginals = np.add.reduceat(np.log(ratios @ likelihoods), self._offsets[:-1], axis=2)
        priors = np.tile(table.log_priors, (len(markers), len(self._offsets) - 1, 1))
        if self.data.parent_depths is not None:
            reads = read_model.scale_depths(
                self.data.parent_depths[markers].reshape(len(markers), -1, 2)
            )
            parents = read_model.compute_read_likelihoods(reads, phases)
            parents = np.log(read_model.add_outliers(parents, PARENT_OUTLIER_RATE)).transpose(
                0, 2, 1
            )
            for parent in range(2):
                priors += parents[:, parent::2, table.parent_genotypes[:, parent]]
        unlinked = priors + marginals.transpose(0, 2, 1)[:, :, ratio_index]
        best = unlinked.max(2, keepdims=True)
        priors -= best + np.log(np.exp(unlinked - best).sum(2, keepdims=True))
        priors[unlinked < best - PRUNING_LOG_RATIO] = -np.inf
        return (likelihoods, priors, table.genotypes, self._offsets), unlinked - best

    def fit_unlinked(self, markers: IntArray) -> AnyArray:
        """Return the phases that segregation and parents suggest, with arbitrary linkage phase."""
        phases = read_model.create_parameters(len(markers), len(self._offsets) - 1)
        phases["configuration"] = self._prepare_search(markers, phases)[1].argmax(2)
        return phases

    def phase_along(self, markers: IntArray, positions: FloatArray, phases: AnyArray) -> AnyArray:
        """Return `phases` with configurations that agree along the chain-scale `positions`.

        The first pass only resolves the haplotypes at the far end, for the second to start from.
        """
        order = np.argsort(positions, kind="stable")
        visits = np.concatenate([order, order[::-1]])
        gaps = np.abs(np.diff(positions[visits], prepend=positions[visits[0]]))
        transitions = self.cross.compute_transitions(PHASING_GAP_FACTOR * gaps + MIN_PHASING_GAP)
        phases = phases.copy()
        phases["configuration"] = kernels.phase_sequentially(
            *self._prepare_search(markers, phases)[0], visits, transitions.astype(np.float32)
        )
        return phases

    def refit_markers(
        self, markers: IntArray, phases: AnyArray, genotypes: FloatArray, loci: IntArray
    ) -> AnyArray:
        """Return new phases, given the `genotypes` that other markers imply at the `loci`."""
        phases = phases.copy()
        phases["configuration"] = kernels.choose_configurations(
            *self._prepare_search(markers, phases)[0], genotypes, loci
        )
        likelihoods = self._compute_likelihoods(markers, phases)
        joint = likelihoods * self._predict_genotypes(phases, genotypes[loci], likelihoods.shape[1])
        fits = joint.sum(1)
        rate = phases["outlier_rate"] = read_model.estimate_outlier_rate(fits, axis=1)
        if self.data.allele_depths is not None:
            posterior = joint / (fits + (rate / (1 - rate))[:, None])[:, None]
            read_model.update_read_parameters(phases, self._get_reads(markers), posterior)
        return phases

    def _predict_genotypes(self, phases: AnyArray, states: FloatArray, count: int) -> FloatArray:
        """Convert the probabilities of `states` to those of the marker's `count` genotypes."""
        indicators = self.configurations.genotypes[:, None] == np.arange(count)[:, None]
        return self._apply_by_family(indicators.astype(np.float32), phases, states)

    def _apply_by_family(
        self, matrices: FloatArray, phases: AnyArray, values: FloatArray
    ) -> FloatArray:
        """Multiply each family's columns of `values` by the matrix of its configuration."""
        parts = [
            matrices[phases["configuration"][:, family]] @ values[:, :, start:stop]
            for family, (start, stop) in enumerate(pairwise(self._offsets))
        ]
        return np.concatenate(parts, axis=2)

    def encode_calls(self, markers: IntArray, phases: AnyArray) -> AnyArray:
        """Return likelihood ratios [marker, state, individual] against no linkage."""
        likelihoods = self._compute_likelihoods(markers, phases)
        indicators = self.configurations.genotypes[:, :, None] == np.arange(likelihoods.shape[1])
        calls = self._apply_by_family(indicators.astype(np.float32), phases, likelihoods)
        calls = read_model.add_outliers(calls, phases["outlier_rate"])
        calls /= (self.cross.genotype_frequencies.astype(np.float32) @ calls)[:, None]
        return calls

    def compute_mendelian_fits(self, markers: IntArray, phases: AnyArray) -> FloatArray:
        """Return each call's likelihood without linkage, relative to that of an outlier."""
        likelihoods = self._compute_likelihoods(markers, phases)
        frequencies = self._compute_genotype_frequencies(likelihoods.shape[1])
        return self._apply_by_family(frequencies[:, None], phases, likelihoods)[:, 0]

    def scan_loci(self, markers: IntArray, genotypes: FloatArray) -> FloatArray:
        """Return the LODs [marker, locus] of unphased `markers` at loci with `genotypes`."""
        phases = read_model.create_parameters(len(markers), len(self._offsets) - 1)
        return kernels.scan_loci(*self._prepare_search(markers, phases)[0], genotypes) / LN_10

    def extract_features(self, markers: IntArray, phases: AnyArray) -> LinkageFeatures:
        frequencies = self.cross.genotype_frequencies[:, None].astype(np.float32)
        return extract_features(
            self.encode_calls(markers, phases) * frequencies, self.cross, self._offsets
        )

    def compute_linkages(self, first: IntArray, second: IntArray) -> Linkage:
        return compute_feature_linkage(
            *(
                self.extract_features(markers, self.fit_unlinked(markers))
                for markers in (first, second)
            )
        )

    def get_phase_flipped(self, phases: AnyArray) -> BoolArray:
        if self.cross.kind == OUTBRED:
            return np.zeros(len(phases), bool)
        return self.configurations.parent_genotypes[phases["configuration"][:, 0], 0] == 2


def create_population(data: Genotypes, cross: Cross, included: BoolArray) -> Population:
    has_likelihoods = cross.kind == OUTBRED or data.allele_depths is not None
    return (LikelihoodPopulation if has_likelihoods else Population)(data, cross, included)
