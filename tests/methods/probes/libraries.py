"""Small simulated libraries, assembled once for all the tests."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from workbench.compute.jobs import Job
from workbench.maps.model import Map
from workbench.methods.probes.datasets import SparseCalls
from workbench.methods.probes.likelihood.panel import ProbePanel
from workbench.methods.probes.noise.model import ProbeNoiseModel
from workbench.methods.probes.plugin import METHOD
from workbench.methods.probes.settings import ProbeSettings
from workbench.plugins.interfaces import BuildRequest
from workbench.services.build_map import build_map
from workbench.services.import_files import read_files
from workbench.services.simulate import simulate
from workbench.simulation.metrics import compute_layout_metrics
from workbench.simulation.truth import read_truth, to_locus_table

FLAWED_LIBRARY = {
    **{"genome_mb": 1.6, "probes": 400, "insert_sd_kb": 4.0, "untested": 0.05},
    **{"dead": 0.02, "sticky": 0.02, "repetitive": 0.02, "chimeric": 0.03, "failed": 0.02},
}
MARKER_LIBRARY = {"genome_mb": 6.0, "probes": 200, "repetitive": 0.02}


class AssembledProbeLibrary(NamedTuple):
    datasets: tuple
    truth: dict
    map: Map

    def compute_metrics(self, map=None):
        return compute_layout_metrics(self.truth, to_locus_table(map or self.map))

    def create_analyzer(self):
        return METHOD.create_analyzer(self.map, self.datasets)


def assemble_library(hits, bands=(), threads=1, previous=None, **settings):
    request = BuildRequest(
        {"hybridizations": hits, "bands": bands}, ProbeSettings(**settings), previous
    )
    return build_map(METHOD.get_recipe("assemble"), request, Job(threads))


@cache
def simulate_library(name="oligo", seed=1, **changes):
    with TemporaryDirectory() as directory:
        datasets = read_files(simulate(name, directory, changes, seed)).datasets
        truth = read_truth(Path(directory) / "truth.tsv")
    return AssembledProbeLibrary(datasets, truth, assemble_library(datasets[:1], datasets[1:]))


def make_panel(matrix, rate, false_negative=0.2, false_positive=0.05):
    probe_count = matrix.shape[1]
    noise = ProbeNoiseModel(
        *(
            np.broadcast_to(value, probe_count)
            for value in (rate, false_negative, false_positive, 1.0)
        )
    )
    return ProbePanel(SparseCalls.from_matrix(matrix), noise, np.ones(probe_count, bool))
