"""Move clones to the positions that maximize the likelihood of the whole layout."""

from typing import NamedTuple

import numpy as np

from workbench.compute.jit import kernel
from workbench.compute.jobs import split_range
from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.methods.clone_assembly.model.contig import Contig
from workbench.methods.probes.likelihood.hmm import (
    compute_layout_log_ratio,
    run_forward_backward,
    score_placements,
)
from workbench.methods.probes.likelihood.panel import EmissionMatrix, ProbePanel

BLOCK_SIZE = 100  # clones per HMM run; bounds its memory
BLOCK_MARGIN = 1.5  # clone lengths of context on each side of a block
MAX_MARGIN_CLONES = 60  # on each side; more are subsampled
_OUTWARD_MOVES = np.array([0.26, 0.16, 0.1, 0.055, 0.025])
# Outward moves of one end, in clone lengths.
SCORED_MOVES = np.concatenate([_OUTWARD_MOVES, [0], -_OUTWARD_MOVES[::-1]])
GRID_STEP = 0.01  # clone lengths between the interpolated moves
END_MOVES = np.arange(-26, 27) * GRID_STEP
LENGTH_CHANGES = np.arange(-52, 53) * GRID_STEP
_INTERPOLATION = np.array(
    [np.interp(-END_MOVES, -SCORED_MOVES, row) for row in np.eye(len(SCORED_MOVES))]
)
MIN_CLONE_LENGTH, MAX_CLONE_LENGTH = 0.35, 2.5  # times the typical length
DAMPING = 0.6  # the fraction of each update that is applied, since all clones move at once
MAX_SWEEPS = 8
SHIFT_TOLERANCE = 0.012  # clone lengths; a clone that moves less has converged
SCALE_FACTORS = np.array([0.88, 0.94, 1, 1.06, 1.12])
RESCALE_BLOCK_SIZE = 50  # clones that share one scale factor
MIN_SCALE_CHANGE = 0.03  # relative; a smaller change is left to the single moves
SCALE_PRIOR_PRECISION = 100  # that of a prior with SD 0.1


class CloneBlock(NamedTuple):
    """Consecutive clones of a contig, with the neighbours that affect their likelihood."""

    members: IntArray  # indices into the contig
    core: BoolArray  # mask of the members that are not margin


def split_into_blocks(middle: FloatArray, size: int = BLOCK_SIZE) -> list[CloneBlock]:
    order = np.argsort(middle, kind="stable")
    ranked, clone_blocks = middle[order], []
    for first, last in split_range(len(order), -(-len(order) // -(-len(order) // size))):
        low, high = np.searchsorted(
            ranked, [ranked[first] - BLOCK_MARGIN, ranked[last - 1] + BLOCK_MARGIN]
        )
        left = np.arange(low, first, (first - low) // MAX_MARGIN_CLONES + 1)
        right = np.arange(last, high, (high - last) // MAX_MARGIN_CLONES + 1)
        ranks = np.concatenate([left, np.arange(first, last), right])
        clone_blocks.append(CloneBlock(order[ranks], (ranks >= first) & (ranks < last)))
    return clone_blocks


class LengthWeights(NamedTuple):
    """Each clone's likelihood given the other clones, for each of `LENGTH_CHANGES`."""

    weight: FloatArray
    shift: FloatArray  # the mean shift of the clone's middle


def compute_length_weights(
    emissions: EmissionMatrix, start: FloatArray, end: FloatArray, core: BoolArray
) -> LengthWeights:
    """Return the weights of the `core` clones, treating a clone's two ends as independent."""
    lengths = np.where(
        core[:, None], np.maximum((end - start)[:, None] + SCORED_MOVES, GRID_STEP), np.nan
    )
    ends = []
    for left, right in ((-end, -start), (start, end)):
        posterior = run_forward_backward(emissions, left, right, lengths)
        curves = (
            score_placements(
                emissions, posterior.no_site_probabilities, np.where(core, np.arange(len(core)), -1)
            )[core]
            @ _INTERPOLATION
        )
        ends.append(np.exp(curves - curves.max(axis=1, keepdims=True)))
    return LengthWeights(*_convolve_end_moves(*ends))


@kernel
def _convolve_end_moves(right: FloatArray, left: FloatArray) -> tuple[FloatArray, FloatArray]:
    weight = np.zeros((len(right), len(LENGTH_CHANGES)))
    shift = np.zeros((len(right), len(LENGTH_CHANGES)))
    for clone in range(len(right)):
        for right_move in range(len(END_MOVES)):
            weights = weight[clone, right_move:]
            shifts = shift[clone, right_move:]
            left_weights = left[clone]
            for left_move in range(len(left_weights)):
                product = right[clone, right_move] * left_weights[left_move] + 1e-100
                weights[left_move] += product
                shifts[left_move] += product * (right_move - left_move) * (GRID_STEP / 2)
        for change in range(len(LENGTH_CHANGES)):
            shift[clone, change] /= weight[clone, change]
    return weight, shift


def compute_length_prior(lengths: FloatArray, sd: float) -> FloatArray:
    """Return Student's t density, unnormalized; any library has a few outlying inserts."""
    return (1 + ((lengths - 1) / sd) ** 2 / 15) ** -8 / sd


def polish_contig(panel: ProbePanel, contig: Contig, sweeps: int = MAX_SWEEPS) -> Contig:
    """Move the clones, in damped sweeps, towards their posterior means given the other clones."""
    if len(contig) < 2:
        return contig
    active = np.ones(len(contig), bool)
    middle = _rescale_spacing(panel, contig) if len(contig) > 2 else contig.middle
    length = (contig.end - contig.start).clip(MIN_CLONE_LENGTH, MAX_CLONE_LENGTH)
    for _ in range(sweeps):
        shift, length_change = np.zeros((2, len(contig)))
        for members, core in split_into_blocks(middle):
            if active[core_rows := members[core]].any():
                block = contig.items[members], middle[members], length[members]
                shift[core_rows], length_change[core_rows] = _compute_updates(panel, *block, core)
        middle = middle + shift
        length = (length + length_change).clip(MIN_CLONE_LENGTH, MAX_CLONE_LENGTH)
        if not (active := np.abs(shift) > SHIFT_TOLERANCE).any():
            break
    return Contig.from_midpoints(contig.items, middle, length)


def _compute_updates(
    panel: ProbePanel, clones: IntArray, middle: FloatArray, length: FloatArray, core: BoolArray
) -> tuple[FloatArray, FloatArray]:
    """Return the change of each core clone's middle, and of its length."""
    length_weights = compute_length_weights(
        panel.build_emissions(clones)[0], middle - length / 2, middle + length / 2, core
    )
    weight = length_weights.weight * compute_length_prior(
        length[core, None] + LENGTH_CHANGES, panel.noise.length_sd
    )
    weight *= DAMPING / weight.sum(axis=1, keepdims=True)
    return (weight * length_weights.shift).sum(axis=1), weight @ LENGTH_CHANGES


def _rescale_spacing(panel: ProbePanel, contig: Contig) -> FloatArray:
    """Return the middles rescaled block by block; single moves would converge slowly to that."""
    steps, length = np.diff(contig.middle, prepend=contig.middle[0]), contig.end - contig.start
    for members, core in split_into_blocks(contig.middle, RESCALE_BLOCK_SIZE):
        emissions, half = panel.build_emissions(contig.items[members])[0], length[members] / 2
        candidates = np.outer(SCALE_FACTORS, contig.middle[members])
        scores = [
            compute_layout_log_ratio(emissions, middle - half, middle + half)
            for middle in candidates
        ]
        curvature, slope, _ = np.polyfit(SCALE_FACTORS - 1, scores, 2)
        change = np.clip(slope / (SCALE_PRIOR_PRECISION - 2 * min(curvature, 0)), -0.15, 0.15)
        steps[members[core]] *= 1 + change * (abs(change) > MIN_SCALE_CHANGE)
    return contig.middle[0] + np.cumsum(steps)
