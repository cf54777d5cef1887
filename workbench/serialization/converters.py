"""Convert trees to and from JSON. A tree is nested dicts and lists of plain values and arrays."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np

from workbench.core.array_types import AnyArray, IntArray, TextArray
from workbench.core.datasets import to_text_array

Tree = dict[str, Any]

_ARRAY_KEY = "$array"


def are_trees_equal(left: Any, right: Any) -> bool:
    """NaNs in arrays compare equal."""
    if isinstance(left, np.ndarray) and isinstance(right, np.ndarray):
        return np.array_equal(left, right, equal_nan=left.dtype.kind == right.dtype.kind == "f")
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(are_trees_equal(left[k], right[k]) for k in left)
    if isinstance(left, list | tuple) and isinstance(right, list | tuple):
        return len(left) == len(right) and all(map(are_trees_equal, left, right))
    return not isinstance(left, np.ndarray) and not isinstance(right, np.ndarray) and left == right


def to_json(tree: object, store_array: Callable[[AnyArray], object]) -> bytes:
    """`store_array` stores an array outside the JSON and returns a reference to it."""

    def encode_value(value: object) -> object:
        if isinstance(value, np.ndarray):
            return {_ARRAY_KEY: [store_array(value)]}
        if isinstance(value, np.generic):
            return value.item()
        raise TypeError(f"a {type(value).__name__} cannot be stored")

    return json.dumps(tree, default=encode_value).encode()


def from_json(data: bytes, load_array: Callable[[Any], AnyArray]) -> Any:
    """`load_array` resolves a reference that `store_array` returned."""

    def decode_object(entry: dict[str, Any]) -> object:
        reference = entry.get(_ARRAY_KEY)
        return load_array(reference[0]) if isinstance(reference, list) else entry

    return json.loads(data, object_hook=decode_object)


def is_text(array: AnyArray) -> bool:
    return array.dtype.kind in "TU"


def pack_text(array: TextArray) -> IntArray:
    """Encode as UTF-8, with a zero byte after each entry."""
    return np.frombuffer("\0".join([*array.tolist(), ""]).encode(), np.uint8)


def unpack_text(packed: IntArray) -> TextArray:
    return to_text_array(packed.tobytes().decode().split("\0")[:-1])
