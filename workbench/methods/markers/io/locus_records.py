"""Records shared by JoinMap and MapMaker: a name, then one-letter calls that may wrap."""

import re
import string
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from workbench.core.errors import TRUNCATION_HINT, InputError
from workbench.io.text import read_text
from workbench.methods.markers.datasets import encode_bitplanes
from workbench.methods.markers.io.call_codes import INVALID_CALL, LETTER_CODES
from workbench.methods.markers.io.dataset_assembly import MarkerRows


class LocusRecord(NamedTuple):
    line: int
    name: str
    texts: list[str]  # what follows the name, line by line


def iter_content_lines(path: Path, comment_pattern: str) -> Iterator[tuple[int, str]]:
    for line, text in enumerate(re.sub(comment_pattern, "", read_text(path)).split("\n"), 1):
        if text := text.strip():
            yield line, text


def remove_whitespace(text: str) -> str:
    """ASCII text is processed as bytes, which is many times faster."""
    if text.isascii():
        return text.encode().translate(None, string.whitespace.encode()).decode()
    return "".join(text.split())


def decode_records(
    path: Path, records: list[LocusRecord], individual_count: int, symbols: dict[str, str]
) -> MarkerRows:
    if not records:
        raise InputError(path, "it holds no markers")
    call_by_byte = bytes(
        LETTER_CODES.get(symbols.get(letter, letter).lower(), INVALID_CALL)
        for letter in map(chr, range(256))
    )
    rows = []
    for line, name, texts in records:
        letters = remove_whitespace("".join(texts))
        rows.append(row := letters.encode("ascii", "backslashreplace").translate(call_by_byte))
        if INVALID_CALL in row:
            call = letters[row.index(INVALID_CALL)]
            cause = f'{name} has the call "{call}", which is no genotype code'
            raise InputError(path, cause, line)
        if len(row) != individual_count:
            cause = f"{name} has {len(row):,} calls for {individual_count:,} individuals"
            raise InputError(path, cause + TRUNCATION_HINT * (len(row) < individual_count), line)
    calls = np.frombuffer(b"".join(rows), np.uint8).reshape(len(rows), individual_count)
    lines, names, _ = zip(*records, strict=True)
    return MarkerRows(np.array(lines), [list(names)], encode_bitplanes(calls))
