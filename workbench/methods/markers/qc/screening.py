"""Select the markers and individuals of a map by QC, settings and constraints."""

from collections.abc import Iterable, Mapping

import numpy as np

from workbench.core.array_types import BoolArray, IntArray
from workbench.core.errors import WorkbenchError
from workbench.maps.model import Constraint, ConstraintType
from workbench.methods.markers.datasets import Genotypes
from workbench.methods.markers.genetics.crosses import OUTBRED, Cross
from workbench.methods.markers.likelihoods.population import LikelihoodPopulation, create_population
from workbench.methods.markers.qc import individual_qc, marker_qc
from workbench.methods.markers.settings import CrossSettings


class PopulationScreening:
    """`population` and `flaws` are updated whenever more individuals are excluded."""

    def __init__(
        self,
        data: Genotypes,
        cross: Cross,
        settings: CrossSettings,
        constraints: Iterable[Constraint],
        qc_failures: Mapping[str, str] | None,
    ) -> None:
        """`qc_failures`, if given, replace the QC of individuals."""
        self.data = data
        self.cross = cross
        self.constraints = list(constraints)
        self._marker_index = (
            {name: index for index, name in enumerate(data.names.tolist())}
            if self.constraints
            else {}
        )
        self.trusted = np.zeros(len(data), bool)
        self.trusted[self._find_constrained_markers(ConstraintType.TRUST)] = True
        self._qc_enabled = qc_failures is None and not settings.keep_individuals
        self.excluded_individuals = self._parse_leave_out(settings.leave_out) | dict(
            qc_failures or {}
        )
        self._max_missing = settings.most_missing
        self._set_included(self._compute_inclusion_mask())
        if self._qc_enabled:
            self._exclude_parents_and_duplicates()
            self._exclude_wrong_offspring()
            self._apply_exclusions()

    def get_exclusions(self) -> dict[str, str]:
        return individual_qc.get_excluded_individuals(self.excluded_individuals, self.constraints)

    def check_crossovers(self, crossovers: IntArray, allele_swapped: BoolArray) -> bool:
        """Exclude crossover outliers and the `allele_swapped`; return whether any were excluded."""
        included = self.population.included
        outliers = individual_qc.find_crossover_outliers(crossovers, included) & self._qc_enabled
        if (
            self._qc_enabled
            and 2 * np.count_nonzero(outliers & allele_swapped) < allele_swapped.sum()
        ):
            names = self.data.individuals[allele_swapped].tolist()
            self.excluded_individuals |= dict.fromkeys(names, individual_qc.ALLELES_SWAPPED)
        for individual in np.flatnonzero(outliers):
            statistics = (
                f"{crossovers[individual]}, where {np.median(crossovers[included]):.0f} are usual"
            )
            self.excluded_individuals[self.data.individuals[individual]] = (
                f"{individual_qc.EXCESS_CROSSOVERS}: {statistics}"
            )
        return self._apply_exclusions()

    def _compute_inclusion_mask(self) -> BoolArray:
        return individual_qc.compute_inclusion_mask(self.data.individuals, self.get_exclusions())

    def _set_included(self, included: BoolArray) -> None:
        """Set the population, and repeat the marker QC on its individuals alone."""
        if included.sum() < 2:
            raise WorkbenchError("At least two individuals must remain included.")
        self.population = create_population(self.data, self.cross, included)
        self.flaws = marker_qc.find_marker_flaws(self.data, self.cross, included, self._max_missing)
        self.flaws[self.trusted] = marker_qc.NO_FLAW
        self.flaws[self._find_constrained_markers(ConstraintType.EXCLUDE)] = marker_qc.EXCLUDED
        if np.count_nonzero(self.flaws == marker_qc.NO_FLAW) < 2:
            raise WorkbenchError(f"{self.data.name} has fewer than two markers that segregate.")

    def _apply_exclusions(self) -> bool:
        """Update the population if more individuals are excluded, and return whether it changed."""
        included = self._compute_inclusion_mask()
        has_changed = bool(included.sum() < self.population.included.sum())
        if has_changed:
            self._set_included(included)
        return has_changed

    def _find_constrained_markers(self, constraint_type: ConstraintType) -> IntArray:
        return self._find_marker_indices(
            constraint.first[0]
            for constraint in self.constraints
            if constraint.type is constraint_type
        )

    def _find_marker_indices(self, names: Iterable[str]) -> IntArray:
        return np.array(
            [self._marker_index[name] for name in names if name in self._marker_index], int
        )

    def get_constraint_sides(
        self, *constraint_types: ConstraintType
    ) -> list[tuple[IntArray, IntArray]]:
        """Return the markers on the two sides of each constraint of `constraint_types`."""
        matching = [
            constraint for constraint in self.constraints if constraint.type in constraint_types
        ]
        sides = [
            (self._find_marker_indices(entry.first), self._find_marker_indices(entry.second))
            for entry in matching
        ]
        return [(first, second) for first, second in sides if len(first) and len(second)]

    def _parse_leave_out(self, text: str) -> dict[str, str]:
        listed = {name.strip() for name in text.split(",")} - {""}
        if unknown := listed - set(self.data.individuals.tolist()):
            raise WorkbenchError(
                f"--leave-out names {min(unknown)}, which is not an individual of {self.data.name}."
            )
        return dict.fromkeys(sorted(listed), individual_qc.EXCLUDED_BY_SETTINGS)

    def _exclude_parents_and_duplicates(self) -> None:
        names, included = self.data.individuals, self.population.included
        sample = individual_qc.sample_calls(
            self.data, np.flatnonzero(self.flaws == marker_qc.NO_FLAW)
        )
        parents = {} if self.cross.kind == OUTBRED else individual_qc.find_parents(sample, included)
        for individual, (letter, similarity) in parents.items():
            reason = f"{individual_qc.PARENT}: {similarity:.1%} of its calls are {letter}"
            self.excluded_individuals[names[individual]] = reason
        for individual, (original, similarity) in individual_qc.find_duplicates(
            sample, self._compute_inclusion_mask()
        ).items():
            statistics = f"{similarity:.1%} of its calls are those of {names[original]}"
            reason = f"{individual_qc.DUPLICATE}: {statistics}"
            self.excluded_individuals[names[individual]] = reason

    def _exclude_wrong_offspring(self) -> None:
        population = self.population
        if self.cross.kind != OUTBRED or not isinstance(population, LikelihoodPopulation):
            return
        markers = np.flatnonzero(self.flaws == marker_qc.NO_FLAW)
        markers = markers[:: len(markers) // individual_qc.MARKER_SAMPLE_SIZE + 1]
        fits = population.compute_mendelian_fits(markers, population.fit_unlinked(markers))
        for individual, rate in individual_qc.find_mendelian_outliers(
            fits, population.included
        ).items():
            reason = (
                f"{individual_qc.WRONG_PARENTS}: {rate:.0%} of its calls are unrelated to theirs"
            )
            self.excluded_individuals.setdefault(self.data.individuals[individual], reason)
