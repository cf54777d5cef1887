"""The base of records whose fields are the columns of one table."""

import dataclasses
from collections.abc import Iterator
from typing import Any, Self

from workbench.core.array_types import RowSelector


@dataclasses.dataclass(frozen=True, eq=False)
class ColumnTable:
    """Subclasses are frozen dataclasses whose fields are arrays of equal length.

    A field may also be a nested `ColumnTable`, or None for an absent column.
    """

    def __iter__(self) -> Iterator[Any]:
        """Yield the columns in field order."""
        return (getattr(self, field.name) for field in dataclasses.fields(self))

    def select_rows(self, rows: RowSelector) -> Self:
        return type(self)(*(_select_rows(column, rows) for column in self))


def _select_rows(column: Any, rows: RowSelector) -> Any:
    if isinstance(column, ColumnTable):
        return column.select_rows(rows)
    return None if column is None else column[rows]
