"""The base of anchoring's column tables."""

import dataclasses
from collections.abc import Sequence
from typing import Self

import numpy as np

from workbench.core.array_types import AnyArray
from workbench.core.column_table import ColumnTable


@dataclasses.dataclass(frozen=True, eq=False)
class RecordTable(ColumnTable):
    """A `ColumnTable` of plain arrays, whose length is its row count."""

    def __len__(self) -> int:
        return len(next(iter(self)))

    def replace(self, **columns: AnyArray) -> Self:
        return dataclasses.replace(self, **columns)

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate(columns) for columns in zip(*parts, strict=True)))
