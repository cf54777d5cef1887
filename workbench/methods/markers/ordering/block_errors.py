"""Errors that runs of markers share, as after imputation, which would pass for crossovers."""

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import FloatArray, IntArray
from workbench.methods.markers.genetics.crosses import Cross, to_chain_distance
from workbench.methods.markers.ordering.gap_support import PRIOR_LOD
from workbench.methods.markers.ordering.layouts import (
    LinkageGroupLayout,
    build_layout,
    compute_marker_weights,
    fit_fixed_layout,
)
from workbench.methods.markers.ordering.locus_order import call_genotypes

SEGMENT_COUNT, MIN_BIN_COUNT = 12, 24  # in the coarse measurement of a group's length
MAX_TORTUOSITY = 1.6  # without shared errors, the fine and the coarse length are about equal


def has_block_errors(layouts: list[LinkageGroupLayout]) -> bool:
    """Compare the length with that from a few bins, which skips the false double crossovers."""
    fine = coarse = 0.0
    for layout in layouts:
        if layout.locus_order.size >= MIN_BIN_COUNT:
            order, cross = layout.locus_order, layout.model.cross
            quantiles = (np.arange(SEGMENT_COUNT + 1) + 0.5) / (SEGMENT_COUNT + 1)
            bins = np.quantile(order.loci, quantiles, method="nearest").astype(int)
            corrected = call_genotypes(layout.genotypes[bins])
            fractions = cross.crossover_counts[corrected[:-1], corrected[1:]].mean(1)
            coarse += to_chain_distance(fractions / cross.gamete_count).sum()
            fine += float(np.ptp(order.positions[bins]))
    return bool(fine > MAX_TORTUOSITY * coarse + 0.5)


def compute_block_weights(blocks: IntArray) -> FloatArray:
    return 1 / np.bincount(blocks)[blocks]


def build_layout_by_blocks(
    calls: IntArray,
    positions: FloatArray,
    cross: Cross,
    marker_blocks: tuple[IntArray, IntArray],
    job: Job,
) -> LinkageGroupLayout:
    """Order one marker of each block, so that a shared error is one error; the others follow it."""
    seeds, blocks = marker_blocks
    seed_layout = build_layout(calls[seeds], positions[seeds], cross, job)
    order = seed_layout.locus_order._replace(loci=seed_layout.locus_order.loci[blocks])
    noisy = seed_layout.fits.noisy[blocks]
    weights = compute_block_weights(blocks) * compute_marker_weights(noisy, seed_layout.model)
    layout = fit_fixed_layout(calls, order.drop_empty_loci(), seed_layout.model, weights)
    layout.fits.misfit[:] &= layout.fits.lod < PRIOR_LOD
    return layout
