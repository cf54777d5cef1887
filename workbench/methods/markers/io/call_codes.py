"""The text codes of genotype calls, and an automaton that recognizes them."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from workbench.core.array_types import IntArray
from workbench.core.errors import WorkbenchError
from workbench.io.numbers import is_count
from workbench.methods.markers.datasets import MISSING, NOT_A, NOT_B, A, B, H

CallCodes = Mapping[str, int]  # keys are in lower case


def _define_codes(call: int, spellings: str) -> dict[str, int]:
    return dict.fromkeys(spellings.split(), call)


MISSING_CODES = {"": MISSING} | _define_codes(
    MISSING, "- -- _ . ? * u n na n/a #n/a nan nc ./. .|."
)
LETTER_CODES = (
    MISSING_CODES
    | _define_codes(A, "a aa a/a")
    | _define_codes(H, "h x ab ba a/b b/a")
    | _define_codes(B, "b bb b/b")
    | {"c": NOT_A, "d": NOT_B}
)
NUMBER_CODES = ("0,1,2", "1,2,3")  # used only if all three numbers occur

INVALID_CALL, FAILED_STATE, SKIP_STATE = 255, 0, 1  # a cell with no valid code; two reserved states
START_STATE = 2
NEWLINE, QUOTE, SPACE, TAB, RETURN = b'\n" \t\r'


def parse_user_codes(code_list: str) -> CallCodes:
    """Parse `code_list`: codes for A, H, B and, optionally, not B, not A and missing calls."""
    spellings = [code.strip().lower() for code in code_list.split(",")]
    non_empty = [code for code in spellings if code]
    if len(spellings) < 2 or len(set(non_empty)) < len(non_empty) or len(code_list) > 60:
        raise WorkbenchError(
            f"--codes must list distinct codes for A, H and B, such as 0,1,2, not {code_list}."
        )
    calls = [A, H, B, NOT_B, NOT_A] + [MISSING] * len(spellings)
    return MISSING_CODES | {
        code: call for code, call in zip(spellings, calls, strict=False) if code
    }


def infer_codes(cells: Iterable[str], is_two_class: bool = False) -> CallCodes | None:
    """Return the codes that the sampled `cells` imply, or None if their numbers are ambiguous.

    `is_two_class` says that 1 and 2 are linked to their like along the markers, and 0 is not.
    """
    seen = {cell.lower() for cell in cells} - MISSING_CODES.keys()
    if not seen or not all(is_count(cell.removeprefix("-")) for cell in seen):
        return LETTER_CODES
    if seen == {"0", "1", "2"} and is_two_class:
        return parse_user_codes("1,,2,,,0")
    if len(seen) == 2:
        return parse_user_codes(",,".join(sorted(seen, key=int)))
    return next(
        (
            parse_user_codes(code_list)
            for code_list in NUMBER_CODES
            if seen == set(code_list.split(","))
        ),
        None,
    )


class CallAutomaton(NamedTuple):
    """A finite automaton over the bytes of one cell."""

    transitions: IntArray  # [state, byte]
    calls: IntArray  # the call of a cell that ends in each state


def build_call_automaton(codes: CallCodes, ignored_after: str = "") -> CallAutomaton:
    prefixes = dict.fromkeys(code[:end] for code in map(str.encode, codes) for end in range(99))
    states = {prefix: state for state, prefix in enumerate(prefixes, START_STATE)}
    transitions = np.full((256, 256), FAILED_STATE, np.uint8)
    calls = np.full(256, INVALID_CALL, np.uint8)
    for prefix, state in states.items():
        transitions[state, [QUOTE, SPACE, RETURN]] = state
        transitions[state, list(ignored_after.encode())] = SKIP_STATE
        if prefix:
            transitions[states[prefix[:-1]], [prefix[-1], prefix.upper()[-1]]] = state
    for code, call in codes.items():
        calls[states[code.encode()]] = call
    return CallAutomaton(transitions, calls)
