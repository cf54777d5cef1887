"""The map of another program's alignments."""

import numpy as np

from workbench.maps.model import Map
from workbench.methods.optical.aligner.results import Alignments
from workbench.methods.optical.alignment.result import AlignmentResult, create_alignment_map
from workbench.methods.optical.datasets import SiteMaps
from workbench.methods.optical.noise.estimation import estimate_noise
from workbench.methods.optical.noise.model import OpticalNoiseModel
from workbench.methods.optical.settings import AlignSettings

NOISE_SAMPLE_SIZE = 3000  # imported alignments used to estimate the noise; bounds the import time


def create_imported_map(
    name: str, alignments: Alignments, queries: SiteMaps, targets: SiteMaps
) -> Map:
    """Return a map of another program's alignments; its confidence is both score and -log10 p."""
    noise, primary = OpticalNoiseModel(), np.flatnonzero(~alignments.is_secondary)
    sample = alignments.select_rows(primary[:: len(primary) // NOISE_SAMPLE_SIZE + 1])
    for _ in range(3):
        noise = estimate_noise(sample, queries, targets, noise)
    result = AlignmentResult(AlignSettings(), 1, noise, alignments, alignments.score, np.empty(0))
    significant = np.ones(len(alignments), bool)
    map = create_alignment_map(result, significant, queries, targets, (queries, targets))
    return map.replace(name=name)
