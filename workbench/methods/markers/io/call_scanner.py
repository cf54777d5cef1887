"""Kernels that parse whole lines of calls."""

import numpy as np

from workbench.compute.jit import kernel
from workbench.core.array_types import IntArray
from workbench.methods.markers.io.call_codes import (
    NEWLINE,
    QUOTE,
    RETURN,
    SKIP_STATE,
    SPACE,
    START_STATE,
    TAB,
    CallAutomaton,
)


@kernel
def _is_delimiter(byte: int, delimiter: int) -> bool:
    return byte == delimiter or (delimiter == SPACE and byte in (TAB, RETURN))


@kernel
def _skip_cells(text: IntArray, offset: int, count: int, delimiter: int) -> int:
    """Return the offset of the delimiter or line end after `count` cells."""
    quoted, filled = False, False
    while text[offset] != NEWLINE:
        quoted ^= text[offset] == QUOTE
        if quoted or not _is_delimiter(text[offset], delimiter):
            filled = True
        elif filled or delimiter != SPACE:
            count, filled = count - 1, False
            if count == 0:
                break
        offset += 1
    return offset


@kernel
def _read_single_letter_cells(
    text: IntArray,
    offset: int,
    delimiter: int,
    automaton: CallAutomaton,
    calls: IntArray,
    count: int,
) -> tuple[int, int]:
    """Fast path for one-character cells that are followed by a delimiter."""
    transitions, state_calls = automaton
    while count < len(calls) and offset + 2 < len(text):
        state = transitions[START_STATE, text[offset + 1]]
        if state <= START_STATE or text[offset + 2] != delimiter:
            break
        calls[count] = state_calls[state]
        offset, count = offset + 2, count + 1
    return offset, count


@kernel
def _read_cells(
    text: IntArray, offset: int, delimiter: int, automaton: CallAutomaton, calls: IntArray
) -> tuple[int, int]:
    """Read to the end of the line; return its offset and the cell count."""
    transitions, state_calls = automaton
    count = 0
    while text[offset] != NEWLINE:
        offset, count = _read_single_letter_cells(text, offset, delimiter, automaton, calls, count)
        offset += 1
        state = START_STATE
        while text[offset] != NEWLINE and not _is_delimiter(text[offset], delimiter):
            if transitions[state, text[offset]] == SKIP_STATE:
                offset = _skip_cells(text, offset, 1, delimiter)
                break
            state = transitions[state, text[offset]]
            offset += 1
        if state != START_STATE or (delimiter != SPACE and count < len(calls)):
            if count < len(calls):
                calls[count] = state_calls[state]
            count += 1
    return offset, count


@kernel
def parse_call_lines(
    text: IntArray, label_count: int, delimiter: int, automaton: CallAutomaton, calls: IntArray
) -> tuple[IntArray, IntArray]:
    """Fill one row of `calls` per line; return the lines' label cells and their call counts.

    A space as `delimiter` denotes any run of whitespace. Trailing empty cells are not calls.
    """
    labels, counts = np.empty(len(text), np.uint8), np.empty(len(calls), np.int64)
    offset = written = 0
    for line in range(len(calls)):
        end = _skip_cells(text, offset, label_count, delimiter)
        for index in range(offset, end):
            labels[written] = text[index]
            written += 1
        labels[written] = NEWLINE
        written += 1
        offset, counts[line] = _read_cells(text, end, delimiter, automaton, calls[line])
        offset += 1
    return labels[:written], counts
