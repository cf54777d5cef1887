"""A table of hybridizations with its fitted noise model."""

from dataclasses import dataclass

import numpy as np

from workbench.core.array_types import TextArray
from workbench.methods.clone_assembly.assembler.fitted_library import FittedLibrary
from workbench.methods.clone_assembly.assembler.passes import Assembly
from workbench.methods.probes.datasets import HIT, UNTESTED, SparseCalls
from workbench.methods.probes.layout.fingerprint_model import ProbeFingerprintModel
from workbench.methods.probes.likelihood.panel import ProbePanel
from workbench.methods.probes.noise.model import ProbeNoiseModel
from workbench.methods.probes.schema import ProbeMapModel


def build_panel(calls: SparseCalls, noise: ProbeNoiseModel) -> ProbePanel:
    """Return the panel without the probes that hit no clone or every clone."""
    probe_count = len(noise.rate)
    hits = calls.count_by_probe(HIT, probe_count)
    negatives = (
        np.count_nonzero(np.diff(calls.offsets))
        - hits
        - calls.count_by_probe(UNTESTED, probe_count)
    )
    used = (hits > 0) & (negatives > 0)
    return ProbePanel(calls if used.all() else calls.select_cells(used[calls.probe]), noise, used)


@dataclass(frozen=True, eq=False)
class FittedProbeLibrary(FittedLibrary):
    model: ProbeFingerprintModel
    exclusion_reasons: TextArray  # "" for a usable clone

    @classmethod
    def from_stored(cls, table: SparseCalls, model: ProbeMapModel) -> "FittedProbeLibrary":
        usable = model.exclusion_reasons == ""
        panel = build_panel(table.select_cells(usable[table.clone]), model.probe_noise)
        return cls(ProbeFingerprintModel(panel), model.overlaps, usable, model.exclusion_reasons)

    def classify_flaws(self, assembly: Assembly) -> TextArray:
        return np.where(self.usable, super().classify_flaws(assembly), self.exclusion_reasons)
