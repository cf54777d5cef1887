"""Make users' names unique, single-line, and safe from evaluation by spreadsheets."""

import re
from collections import Counter
from collections.abc import Sequence

# Text that a spreadsheet would evaluate; a lone sign or a plain number is safe. A name that already
# looks escaped is escaped again, so that every name round-trips.
FORMULA_PATTERN, NUMBER_PATTERN = r"^'*[=+\-@\t\r]", r"^[+\-]\d*\.?\d*(\d[eE][+\-]?\d+)?$"
ESCAPED_PATTERN = r"^'('*[=+\-@])"
LIST_ITEM_PATTERN = r"[^,;\s](?:[^,;]*[^,;\s])?"  # one name in a cell that lists several
LINE_BREAK_PATTERN = r"[\x00-\x1f\x85\u2028\u2029]+"

_FORMULA_REGEX = re.compile(f"(?!{NUMBER_PATTERN}){FORMULA_PATTERN}")
_ESCAPED_REGEX, _LINE_BREAK_REGEX = re.compile(ESCAPED_PATTERN), re.compile(LINE_BREAK_PATTERN)


def escape_formula(text: str) -> str:
    """Prefix a formula with an apostrophe, which makes a spreadsheet show it as text."""
    return f"'{text}" if _FORMULA_REGEX.match(text) else text


def collapse_line_breaks(text: str) -> str:
    return (text if text.isprintable() else _LINE_BREAK_REGEX.sub(" ", text)).strip()


def normalize_cell(cell: str) -> str:
    """Return `cell` without line breaks and without the apostrophe of `escape_formula`."""
    cell = collapse_line_breaks(cell)
    return cell[1:] if cell[:1] == "'" and _ESCAPED_REGEX.match(cell) else cell


def deduplicate_names(names: Sequence[str], separator: str = "_") -> list[str]:
    """Append `separator` and the first unused number from 2 to each repeated name."""
    taken, unique_names = set(names), list(names)
    counts: Counter[str] = Counter()
    for index, name in enumerate(names if len(taken) < len(names) else ()):
        counts[name] += 1
        if counts[name] > 1:
            while (candidate := f"{name}{separator}{counts[name]}") in taken:
                counts[name] += 1
            taken.add(candidate)
            unique_names[index] = candidate
    return unique_names


def format_name_list(names: Sequence[str], max_shown: int = 3) -> str:
    remainder = f" and {len(names) - max_shown:,} more" if len(names) > max_shown else ""
    return ", ".join(names[:max_shown]) + remainder
