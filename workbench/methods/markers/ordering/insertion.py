"""Find the best position of outside markers in a finished group."""

from typing import NamedTuple

import numpy as np

from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.core.formatting import LN_10
from workbench.methods.markers.ordering.hmm import compute_posterior
from workbench.methods.markers.ordering.iteration import derive_noisy_model
from workbench.methods.markers.ordering.layouts import INSERTION_STEP, LinkageGroupLayout
from workbench.methods.markers.ordering.locus_order import insert_empty_loci
from workbench.methods.markers.ordering.locus_scores import find_best_loci


class MarkerLocations(NamedTuple):
    """One entry per marker."""

    lod: FloatArray
    position: FloatArray  # on the chain scale, from the group's first bin
    phase_flipped: BoolArray


def compute_dense_genotypes(
    layout: LinkageGroupLayout, step: float = INSERTION_STEP
) -> tuple[FloatArray, FloatArray]:
    """Return positions and genotypes at the bins, inside wide gaps, and past the ends."""
    locus_order = layout.locus_order
    padded = insert_empty_loci(locus_order._replace(loci=np.arange(locus_order.size)), step)[0]
    totals = np.zeros((padded.size, *layout.totals.shape[1:]), np.float32)
    totals[padded.loci] = layout.totals
    genotypes = compute_posterior(totals, padded.gaps, layout.model).genotypes
    return padded.positions - padded.positions[padded.loci[0]], genotypes


def locate_markers(
    calls: IntArray, layout: LinkageGroupLayout, noisy: bool = False
) -> MarkerLocations:
    """Try both phases. With `noisy`, also try a much higher error rate."""
    model, class_count = layout.model, calls.shape[1]
    positions, genotypes = compute_dense_genotypes(layout)
    loci, lods = [], []
    for error_model in (model, derive_noisy_model(model))[: 1 + noisy]:
        null_scores = error_model.compute_null_scores(class_count)
        scores = error_model.compute_call_scores(genotypes, class_count)
        for phased in (calls, calls[:, ::-1]):
            marker_loci, score = find_best_loci(phased, scores)
            loci.append(marker_loci)
            lods.append((score - phased.sum(2) @ null_scores) / LN_10)
    best = np.argmax(lods, 0)
    return MarkerLocations(np.max(lods, 0), positions[np.choose(best, loci)], best % 2 == 1)
