"""Find the header row of a table and the role of each column."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

MAX_TITLE_ROWS = 30  # rows searched for a header
# Label of a summary row or column.
TOTAL_PATTERN = re.compile(r"(?i)^(grand )?(totals?|sum|mean|average|count)\W*$")

RolePatterns = Mapping[str, str]  # role -> regular expression for its normalized heading
RoleColumns = dict[str, int]  # role -> column index


class TableHeader(NamedTuple):
    row: int
    columns: RoleColumns


@lru_cache(maxsize=4096)  # every reader looks at every cell of the first rows
def normalize_heading(heading: str | None) -> str:
    """Keep lower-case letters and digits: "Size (bp)" and "size_bp" both give "sizebp"."""
    return "".join(filter(str.isalnum, (heading or "").lower()))


def find_columns(headings: Sequence[str | None], roles: RolePatterns) -> RoleColumns:
    """Return the column of each role. Earlier alternatives of a pattern take precedence."""
    names, columns = dict(enumerate(map(normalize_heading, headings))), RoleColumns()
    for role, pattern in roles.items():
        matches_role = re.compile(pattern).fullmatch
        candidates = {index: name for index, name in names.items() if name and matches_role(name)}
        for alternative in re.split(r"\|(?![^(]*\))", pattern) if candidates else ():
            matching = [
                index for index, name in candidates.items() if re.fullmatch(alternative, name)
            ]
            if unassigned := [index for index in matching if index not in columns.values()]:
                columns[role] = unassigned[0]
                break
    return columns


def find_header(
    rows: Iterable[Sequence[str | None]],
    roles: RolePatterns,
    is_sufficient: Callable[[RoleColumns], bool] | None = None,
) -> TableHeader | None:
    """Return the first row that passes `is_sufficient`, or by default that has all `roles`."""
    for index, row in zip(range(MAX_TITLE_ROWS), rows, strict=False):
        columns = find_columns(row, roles)
        if is_sufficient(columns) if is_sufficient else len(columns) == len(roles):
            return TableHeader(index, columns)
    return None
