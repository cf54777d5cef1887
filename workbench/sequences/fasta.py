"""Stream FASTA records, so that memory is bounded by the longest sequence."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from workbench.compute.jobs import split_range
from workbench.core.array_types import IntArray
from workbench.core.errors import InputError
from workbench.io.text import iter_text_blocks

FASTA_SUFFIXES = (".fasta", ".fa", ".fna", ".fas", ".seq")
MAX_SEQUENCE_LENGTH = 4 << 30  # bytes; the largest plant chromosomes have about half of that
LINE_WIDTH, WRITE_CHUNK_BASES = 60, 1 << 22  # bases per output line, and per write

_CODES, _COMPLEMENT_CODES = b"ACGTURYKMBVDHSWNX", b"TGCAAYRMKVBHDSWNX"
_LETTERS = _CODES + _CODES.lower()
_COMPLEMENT = bytes.maketrans(_LETTERS, _COMPLEMENT_CODES + _COMPLEMENT_CODES.lower())
_IGNORED_BYTES = b" \t\n-"  # a dash is an alignment gap, not a base
_INVALID_BYTE = re.compile(b"[^" + _LETTERS + _IGNORED_BYTES + b"]")


class FastaRecord(NamedTuple):
    name: str  # the header up to its first whitespace
    bases: IntArray  # uint8 ASCII, in the file's letter case
    description: str = ""


def detect_fasta(_: Path, head: str) -> float:
    return 0.9 if re.search(r"(?mi)^>.*\n\s*[ACGTUN]{10}", head) else 0


def read_fasta(path: Path) -> Iterator[FastaRecord]:
    seen: set[str] = set()
    for line, text in _iter_entries(path):
        record = _parse_record(text, path, line)
        if record.name in seen:
            raise InputError(path, f"a second sequence is named {record.name}", line)
        seen.add(record.name)
        yield record
    if not seen:
        raise InputError(path, "no line starts with >, so this is not a FASTA file")


def _iter_entries(path: Path) -> Iterator[tuple[int, bytes]]:
    """Yield the line number of each header, and the text from its > up to the next header."""
    chunks: list[bytes] = []
    line, size, last_byte = 0, 0, b"\n"
    for block in map(str.encode, iter_text_blocks(path)):
        if last_byte == b"\n" and block.startswith(b">"):
            block = b"\n" + block
            chunks[-1:] = [chunk[:-1] for chunk in chunks[-1:]]
        continuation, *new_entries = block.split(b"\n>")
        chunks.append(continuation)
        size += len(continuation)
        if size > MAX_SEQUENCE_LENGTH:
            raise InputError(
                path, f"a sequence is over the limit of {MAX_SEQUENCE_LENGTH >> 30} Gb"
            )
        for entry_start in new_entries:
            text = b"".join(chunks)
            if line:
                yield line, text
            elif re.search(rb"(?i)[ACGT]{20}", text):
                raise InputError(path, "the first sequence has no header line with >", 1)
            line += text.count(b"\n") + 1 + (not line and bool(text))
            chunks, size = [entry_start], len(entry_start)
        last_byte = block[-1:] or last_byte
    if line:
        yield line, b"".join(chunks)


def _parse_record(text: bytes, path: Path, line: int) -> FastaRecord:
    header, _, body = text.partition(b"\n")
    words = header.decode().split(maxsplit=1)
    if not words:
        raise InputError(path, "the sequence has no name", line)
    bases = body.translate(None, _IGNORED_BYTES)
    if bases.translate(None, _LETTERS) and (invalid := _INVALID_BYTE.search(body)):
        line += 1 + body.count(b"\n", 0, invalid.start())
        character = body[invalid.start() :][:4].decode(errors="ignore")[0]
        raise InputError(path, f"{character!r} is not a DNA base", line)
    return FastaRecord(words[0], np.frombuffer(bases, np.uint8), "".join(words[1:]).strip())


def reverse_complement(bases: IntArray) -> IntArray:
    return np.frombuffer(bases.tobytes().translate(_COMPLEMENT), np.uint8)[::-1]


def write_fasta(file: BinaryIO, name: str, chunks: Iterable[IntArray]) -> None:
    """Write one record from `chunks` of bases, so that no chromosome need be in memory entirely."""
    file.write(f">{name}\n".encode())
    remainder: IntArray = np.empty(0, np.uint8)
    for chunk in chunks:
        for start, stop in split_range(len(chunk), WRITE_CHUNK_BASES):
            remainder = _write_full_lines(file, np.concatenate([remainder, chunk[start:stop]]))
    file.write(remainder.tobytes() + b"\n" * bool(len(remainder)))


def _write_full_lines(file: BinaryIO, bases: IntArray) -> IntArray:
    """Write the complete lines, and return the remaining bases."""
    line_count = len(bases) // LINE_WIDTH
    lines = np.full((line_count, LINE_WIDTH + 1), ord("\n"), np.uint8)
    lines[:, :-1] = bases[: line_count * LINE_WIDTH].reshape(line_count, LINE_WIDTH)
    file.write(lines.reshape(-1).data)
    return bases[line_count * LINE_WIDTH :]
