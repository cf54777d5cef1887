"""The likelihood of a whole layout: for each probe, a hidden Markov model along the contig.

The clones' ends cut the contig into segments; segment k lies between knots k - 1 and k. The hidden
state is the segment that holds the probe's last site so far (0: none yet). At its right end a clone
has no site if the state lies before its start. All probes are processed together, as the columns of
float32 rows.
"""

from typing import NamedTuple

import numpy as np

from workbench.compute.jit import kernel
from workbench.core.array_types import FloatArray, IntArray
from workbench.methods.probes.likelihood.panel import EmissionMatrix

# Clone lengths; closer ends share a knot, which bounds the states at high depth.
KNOT_TOLERANCE = 0.004
MAX_SEGMENT_LENGTH = 2.0  # clone lengths; no information carries across a longer segment
UNDERFLOW_FLOOR = np.float32(1e-18)  # keeps products out of the slow denormal range
PRODUCT_BLOCK_SIZE = 192  # ratios that are multiplied before one logarithm is taken


class HmmSchedule(NamedTuple):
    """Intervals sorted by right end. Those beyond the emission rows are queries without calls."""

    knots: FloatArray
    order: IntArray
    first: IntArray  # the knot of each interval's start
    last: IntArray  # the knot of each interval's end
    oldest: IntArray  # the states up to this one are merged at the interval's step


class HmmPosterior(NamedTuple):
    log_ratios: FloatArray  # of each clone, given those that end before it
    # [interval, length, probe]: the probability of no site within that length of the interval's
    # right end, given all clones except the interval itself
    no_site_probabilities: FloatArray


def run_forward_backward(
    emissions: EmissionMatrix, start: FloatArray, end: FloatArray, lengths: FloatArray
) -> HmmPosterior:
    """Return the posterior. `lengths` has a descending row per interval, or NaN to skip it."""
    schedule = _build_schedule(start, end, np.fmax(lengths[:, 0], end - start))
    width = int((schedule.last - schedule.oldest).max()) + 1
    forward_states = np.empty((len(start), width + 1, len(emissions.rate)), np.float32)
    log_ratios, site_odds = _run_forward(emissions, schedule, forward_states)
    return HmmPosterior(
        log_ratios, _run_backward(emissions, schedule, forward_states, site_odds, lengths)
    )


@kernel
def compute_layout_log_ratio(
    emissions: EmissionMatrix, start: FloatArray, end: FloatArray
) -> float:
    """Return the log ratio of the layout against all its clones being unrelated."""
    no_states = np.empty((0, 0, 0), np.float32)
    return _run_forward(emissions, _build_schedule(start, end, end - start), no_states)[0].sum()


@kernel
def score_placements(
    emissions: EmissionMatrix, no_site_probabilities: FloatArray, rows: IntArray
) -> FloatArray:
    """Return [interval, length]: the log ratio of placing the clone `rows[interval]` there.

    An interval whose row is -1 is skipped.
    """
    scores = np.zeros(no_site_probabilities.shape[:2])
    ratios = np.empty(no_site_probabilities.shape[2], np.float32)
    for interval, row in enumerate(rows):
        absent, present = emissions.absent[row], emissions.present[row]
        for length in range(no_site_probabilities.shape[1] if row >= 0 else 0):
            no_site = no_site_probabilities[interval, length]
            for column in range(len(ratios)):
                has_site = max(np.float32(1) - no_site[column], np.float32(0))
                ratios[column] = absent[column] * no_site[column] + present[column] * has_site
            scores[interval, length] = compute_log_product(ratios, emissions.pooled_count)
    return scores


@kernel
def compute_log_product(ratios: FloatArray, last_exponent: float) -> float:
    """Return the log of the product of `ratios`, with the last one raised to `last_exponent`."""
    total, count = last_exponent * np.log(np.float64(ratios[-1])), len(ratios) - 1
    for first in range(0, count, PRODUCT_BLOCK_SIZE):
        block, product = ratios[first : min(first + PRODUCT_BLOCK_SIZE, count)], 1.0
        for column in range(len(block)):
            product *= block[column]
        total += np.log(min(max(product, 1e-300), 1e300))
    return total


@kernel
def _build_schedule(start: FloatArray, end: FloatArray, query_lengths: FloatArray) -> HmmSchedule:
    count = len(start)
    points, position = np.empty(2 * count, np.int64), np.empty(2 * count)
    for point in range(2 * count):  # insertion sort, since the ends are nearly sorted
        coordinate, index = max(end[point // 2], start[point // 2] + 2 * KNOT_TOLERANCE), point
        coordinate = coordinate if point % 2 else start[point // 2]
        while index and position[index - 1] > coordinate:
            points[index], position[index] = points[index - 1], position[index - 1]
            index -= 1
        points[index], position[index] = point, coordinate
    knots, start_knot = np.empty(2 * count + 1), np.empty(count, np.int64)
    order, first = np.empty(count, np.int64), np.empty(count, np.int64)
    last, oldest = np.empty(count, np.int64), np.empty(count, np.int64)
    knots[0], knot, step = position[0] - MAX_SEGMENT_LENGTH, 0, 0
    for index in range(2 * count):
        if position[index] > knots[knot] + KNOT_TOLERANCE:
            knot += 1
            knots[knot] = position[index]
        interval = points[index] // 2
        if points[index] % 2:
            order[step], first[step], last[step] = interval, start_knot[interval], knot
            step += 1
        start_knot[interval] = knot
    oldest_needed = knot
    for step in range(count - 1, -1, -1):
        oldest_needed = min(oldest_needed, first[step], last[step - 1] if step else 0)
        while (
            oldest_needed and knots[oldest_needed] > knots[last[step]] - query_lengths[order[step]]
        ):
            oldest_needed -= 1
        oldest[step] = oldest_needed
    return HmmSchedule(knots[: knot + 1], order, first, last, oldest)


@kernel
def _compute_expm1(x: np.float32) -> np.float32:
    """Return exp(x) - 1 by a series and four doublings; unlike `np.expm1`, this vectorises."""
    y = x * np.float32(1 / 16)
    y += y * y * (np.float32(1 / 2) + y * (np.float32(1 / 6) + y * np.float32(1 / 24)))
    for _ in range(4):
        y *= np.float32(2) + y
    return y


@kernel
def _get_segment_length(knots: FloatArray, segment: int) -> np.float32:
    return np.float32(min(knots[segment] - knots[segment - 1], MAX_SEGMENT_LENGTH))


@kernel
def _add_rows(total: FloatArray, rows: FloatArray) -> None:
    for row in range(len(rows)):
        for column in range(len(total)):
            total[column] += rows[row, column]


@kernel
def _scale_rows(rows: FloatArray, factor: FloatArray, scale: FloatArray) -> None:
    for row in range(len(rows)):
        for column in range(len(scale)):
            rows[row, column] = rows[row, column] * factor[column] * scale[column] + UNDERFLOW_FLOOR


@kernel
def _copy_rows(target: FloatArray, rows: FloatArray) -> None:
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            target[row, column] = rows[row, column]


@kernel
def _run_forward(
    emissions: EmissionMatrix, schedule: HmmSchedule, forward_states: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return each clone's log ratio, and the odds of a site in each segment.

    Unless it is empty, `forward_states` receives each step's states before the emission, and in the
    last row the scale factor after it.
    """
    rate, width = emissions.rate, len(emissions.rate)
    mass = np.empty((len(schedule.knots), width), np.float32)
    site_odds, work = np.empty_like(mass), np.ones((5, width), np.float32)
    scale, total, no_site, has_site, ones = work[0], work[1], work[2], work[3], work[4]
    log_ratios, oldest_state, newest_state = np.zeros(len(emissions.absent)), 0, 0
    mass[0] = 1
    for step, interval in enumerate(schedule.order):
        first, last, oldest = schedule.first[step], schedule.last[step], schedule.oldest[step]
        _add_rows(mass[oldest], mass[oldest_state:oldest])
        total[:], no_site[:], has_site[:] = 1, 0, 0
        for segment in range(newest_state + 1, last + 1):
            span = _get_segment_length(schedule.knots, segment)
            odds = site_odds[segment]
            new_mass = mass[segment]
            for column in range(width):
                odds[column] = _compute_expm1(rate[column] * span)
                new_mass[column] = total[column] * odds[column]
                total[column] += new_mass[column]
        oldest_state, newest_state = oldest, last
        no_site_states = mass[oldest_state : first + 1]
        site_states = mass[first + 1 : newest_state + 1]
        _add_rows(no_site, no_site_states)
        _add_rows(has_site, site_states)
        has_calls = interval < len(log_ratios)
        absent = emissions.absent[interval] if has_calls else ones
        present = emissions.present[interval] if has_calls else ones
        for column in range(width):
            likelihood = absent[column] * no_site[column] + present[column] * has_site[column]
            scale[column] = 1 / likelihood
            total[column] = likelihood / (no_site[column] + has_site[column])
        if has_calls:
            log_ratios[interval] = compute_log_product(total, emissions.pooled_count)
        if len(forward_states):
            _copy_rows(forward_states[step], mass[oldest_state : newest_state + 1])
            _copy_rows(forward_states[step, -1:], work[:1])
        _scale_rows(no_site_states, absent, scale)
        _scale_rows(site_states, present, scale)
    return log_ratios, site_odds


@kernel
def _run_backward(
    emissions: EmissionMatrix,
    schedule: HmmSchedule,
    forward_states: FloatArray,
    site_odds: FloatArray,
    lengths: FloatArray,
) -> FloatArray:
    width = len(emissions.rate)
    no_site_probabilities = np.empty((*lengths.shape, width), np.float32)
    backward_states = np.empty_like(site_odds)
    cumulative, work = np.empty_like(forward_states[0]), np.ones((2, width), np.float32)
    carried, ones = work[0], work[1]
    backward_states[schedule.oldest[-1] :] = 1
    for step in range(len(schedule.order) - 1, -1, -1):
        interval, first = schedule.order[step], schedule.first[step]
        oldest_state = schedule.oldest[step]
        newest_state = schedule.last[step]
        forward = forward_states[step]
        if not np.isnan(lengths[interval, 0]):
            _accumulate_posterior(
                forward, backward_states[oldest_state : newest_state + 1], cumulative
            )
            knots = schedule.knots[oldest_state : newest_state + 1]
            _interpolate_no_site(
                emissions.rate,
                knots,
                cumulative,
                site_odds[oldest_state:],
                lengths[interval],
                no_site_probabilities[interval],
            )
        has_calls = interval < len(emissions.absent)
        _scale_rows(
            backward_states[oldest_state : first + 1],
            emissions.absent[interval] if has_calls else ones,
            forward[-1],
        )
        _scale_rows(
            backward_states[first + 1 : newest_state + 1],
            emissions.present[interval] if has_calls else ones,
            forward[-1],
        )
        previous_state = schedule.last[step - 1] if step else 0
        carried[:] = 0
        for segment in range(newest_state, previous_state, -1):
            backward, odds = backward_states[segment], site_odds[segment]
            for column in range(width):
                backward[column] += carried[column]
                carried[column] += odds[column] * backward[column]
        for state in range(oldest_state, previous_state + 1):
            _add_rows(backward_states[state], work[:1])
        for state in range(schedule.oldest[step - 1] if step else 0, oldest_state):
            _copy_rows(
                backward_states[state : state + 1], backward_states[oldest_state : oldest_state + 1]
            )
    return no_site_probabilities


@kernel
def _accumulate_posterior(
    forward_states: FloatArray, backward_states: FloatArray, cumulative: FloatArray
) -> None:
    """Write the cumulative posterior weight of the states into `cumulative`."""
    for column in range(forward_states.shape[1]):
        cumulative[0, column] = forward_states[0, column] * backward_states[0, column]
    for state in range(1, len(backward_states)):
        backward = backward_states[state]
        forward = forward_states[state]
        current = cumulative[state]
        previous = cumulative[state - 1]
        for column in range(len(current)):
            current[column] = previous[column] + forward[column] * backward[column]


@kernel
def _interpolate_no_site(
    rate: FloatArray,
    knots: FloatArray,
    cumulative: FloatArray,
    site_odds: FloatArray,
    lengths: FloatArray,
    no_site_probabilities: FloatArray,
) -> None:
    state, total = 1, cumulative[len(knots) - 1]
    for index, length in enumerate(lengths):
        while state < len(knots) - 1 and knots[state] < knots[-1] - length:
            state += 1
        span = _get_segment_length(knots, state)
        offset = np.float32(min(max(knots[-1] - length - knots[state] + span, 0), span))
        low = cumulative[state - 1]
        high = cumulative[state]
        odds = site_odds[state]
        output = no_site_probabilities[index]
        for column in range(len(rate)):
            fraction = _compute_expm1(rate[column] * offset) / odds[column]
            output[column] = (low[column] + fraction * (high[column] - low[column])) / total[column]
