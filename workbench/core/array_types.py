"""Type aliases that give the kind of an array's dtype. Widths are stated where they matter."""

from typing import Any, TypeAlias

import numpy as np

_Shape: TypeAlias = tuple[Any, ...]

FloatArray: TypeAlias = np.ndarray[_Shape, np.dtype[np.floating[Any]]]
IntArray: TypeAlias = np.ndarray[_Shape, np.dtype[np.integer[Any]]]  # signed or unsigned
BoolArray: TypeAlias = np.ndarray[_Shape, np.dtype[np.bool_]]
NumericArray: TypeAlias = np.ndarray[_Shape, np.dtype[np.number[Any]]]
# Arrays of StringDType, which has no scalar type and which numpy's stubs lose in most operations.
TextArray: TypeAlias = np.ndarray[_Shape, np.dtype[Any]]
AnyArray: TypeAlias = np.ndarray[_Shape, np.dtype[Any]]  # in code that is generic over dtypes
RowSelector: TypeAlias = IntArray | BoolArray | slice
