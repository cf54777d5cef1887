"""Validation of whole columns. Errors name the line of the first invalid value."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from workbench.core.array_types import BoolArray, IntArray
from workbench.core.errors import InputError

LineNumbers = Sequence[int] | IntArray


def require_all(path: Path, is_valid: BoolArray, lines: LineNumbers, cause: str) -> None:
    if not is_valid.all():
        raise InputError(path, cause, int(lines[int(np.argmin(is_valid))]))


def require_unique_names(path: Path, names: Sequence[str], lines: LineNumbers, noun: str) -> None:
    """Raise InputError if a name is empty or occurs twice. `noun` says what the names denote."""
    if len(unique_names := set(names)) == len(names) and "" not in unique_names:
        return
    first_lines: dict[str, int] = {}
    for name, line in zip(names, map(int, lines), strict=True):
        if not name:
            raise InputError(path, f"a {noun} has no name", line)
        if name in first_lines:
            first_occurrence = f", first in line {first_lines[name]}" * (first_lines[name] != line)
            raise InputError(path, f"the {noun} {name} occurs twice{first_occurrence}", line)
        first_lines[name] = line
