"""Estimate the noise model of molecules against their own consensus."""

from dataclasses import replace

import numpy as np

from workbench.methods.optical.assembly.pileup import Pileup
from workbench.methods.optical.noise.estimation import estimate_noise
from workbench.methods.optical.noise.model import OpticalNoiseModel

MIN_SAMPLE_SIZE, MAX_SAMPLE_SIZE = 30, 1000  # alignments


def refit_noise(
    pileup: Pileup, noise: OpticalNoiseModel, keep_resolution: bool
) -> OpticalNoiseModel:
    """Fit to the molecules at high depth, where no single molecule biases the consensus."""
    if len(pileup.alignments) < 2 * MIN_SAMPLE_SIZE:
        return noise
    end_depth = np.minimum(*(pileup.depth[sites] for sites in pileup.end_sites))
    rows = np.flatnonzero(end_depth >= np.median(end_depth))
    sample = pileup.alignments.select_rows(rows[:: len(rows) // MAX_SAMPLE_SIZE + 1])
    selected, query = np.unique(sample.query, return_inverse=True)
    molecules = pileup.molecules.select_maps(selected)
    fitted = estimate_noise(sample.replace(query=query), molecules, pileup.contigs, noise)
    if keep_resolution:
        fitted = replace(fitted, resolution_kb=noise.resolution_kb, sharpness=noise.sharpness)
    return replace(fitted, scale=noise.scale, spacing_kb=noise.spacing_kb)
