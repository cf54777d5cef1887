"""Check that stored arrays are consistent. Kernels do no bounds checks, so this runs before them.

A shape rule gives an array's type, its dimensions, and the size that its values index into:

- "int32[pairs] < items": one value for each pair, each an index below the size `items`.
- "float32[sites]?": with ?, the array may also be empty.
- "offsets[maps] < sites": one more entry than maps, ascending from 0 to sites.

A named size takes its value from the first array that has it. `int` is any integer type, and
`finite` is a float type whose values are not NaN and at most `MAX_MAGNITUDE` in magnitude.
"""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from workbench.core.array_types import AnyArray, IntArray, NumericArray
from workbench.core.errors import WorkbenchError

MAX_MAGNITUDE = 1e12  # more than the number of bases in any genome
_RULE_PATTERN = re.compile(r"(\w+)\[(.*)\](\??)(?: < (\w+))?")
_DTYPE_KINDS = {
    "text": "TU",
    "int": "iu",
    "float": "f",
    "finite": "f",
    "number": "biuf",
    "offsets": "i",
}


class InconsistentDataError(WorkbenchError):
    def __str__(self) -> str:
        return f"The values of '{self.args[0]}' are out of range, so nothing was changed."


class ArrayRule(NamedTuple):
    path: str  # for the error message
    array: AnyArray
    rule: str


def require_all(conditions: Any, path: str) -> None:
    if not np.all(conditions):
        raise InconsistentDataError(path)


def validate_arrays(arrays: Iterable[ArrayRule], **sizes: int) -> dict[str, int]:
    """Return the given sizes and those taken from the arrays."""
    index_arrays = []
    for path, array, rule in arrays:
        match = _RULE_PATTERN.fullmatch(rule)
        assert match, rule
        kind, dimensions, optional, limit = match.groups()
        if not (optional and array.shape == (0,)):
            require_all(_has_type(array, kind), path)
            shape = (len(array) - 1,) if kind == "offsets" and array.ndim == 1 else array.shape
            require_all(_has_shape(shape, dimensions.split(","), sizes), path)
        if limit:
            index_arrays.append((path, array, kind, limit))
    for path, array, kind, limit in index_arrays:
        if kind == "offsets":
            require_all(array[0] == 0 and array[-1] == sizes[limit] and is_ascending(array), path)
        else:
            require_all(are_indices(array, sizes[limit]), path)
    return sizes


def are_finite(values: NumericArray) -> bool:
    return not values.size or bool(-MAX_MAGNITUDE <= values.min() <= values.max() <= MAX_MAGNITUDE)


def are_indices(array: IntArray, count: int) -> bool:
    return not array.size or bool(array.min() >= 0 and array.max() < count)


def is_ascending(values: NumericArray, offsets: IntArray | None = None) -> bool:
    """With `offsets`, test each segment separately."""
    descents = np.flatnonzero(values[1:] < values[:-1]) + 1
    if offsets is None or not len(descents):
        return not len(descents)
    is_start = np.zeros(len(values) + 1, bool)
    is_start[offsets] = True
    return bool(is_start[descents].all())


def _has_type(array: AnyArray, kind: str) -> bool:
    if kind not in _DTYPE_KINDS:
        return array.dtype == kind
    matches = array.dtype.kind in _DTYPE_KINDS[kind] and array.dtype.isnative
    return matches and (kind != "finite" or are_finite(array))


def _has_shape(shape: tuple[int, ...], dimensions: list[str], sizes: dict[str, int]) -> bool:
    return len(shape) == len(dimensions) and all(
        size == (int(name) if name.isdecimal() else sizes.setdefault(name, size)) >= 0
        for name, size in zip(dimensions, shape, strict=True)
    )
