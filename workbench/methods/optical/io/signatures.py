"""Detect each format from the start of its text, with a confidence from 0 to 1."""

import re
from pathlib import Path

from workbench.io.paths import get_suffix
from workbench.sequences.fasta import detect_fasta

_SEPARATOR, _SIZE = r'[\t ;"]+', r"\d+(?:[.,]\d+)?"
# Matches only the start of a line, so that an invalid first map is reported, not skipped.
RMAP_START = (
    rf'^[;"]*[^\s;#]+{_SEPARATOR}[A-Za-z][^\s;]*{_SEPARATOR}-?{_SIZE}(?:{_SEPARATOR}-?\d|[\s;"]*$)'
)
_RMAP_LINE = rf'^[;"]*[^\s;#]+{_SEPARATOR}[A-Za-z][^\s;]*(?:{_SEPARATOR}-?{_SIZE})+[\s;"]*$'
MALIGNER_LINE = rf'^"?[^\s;#][^\t;]*{_SEPARATOR}\d+{_SEPARATOR}\d+{_SEPARATOR}-?\d'
GFF_SUFFIXES = ".gff", ".gff3", ".gtf"
MAX_INSPECTED_LINES = 12  # allows for a title above the first records


def _detect_bionano(tag: str, column: str, path: Path, head: str) -> float:
    if re.search(rf'(?mi)^[ \t;,"]*#.*\b({tag} File Version|{column})\b', head):
        return 1
    return 0.6 if get_suffix(path) == f".{tag.lower()}" else 0


def detect_bnx(path: Path, head: str) -> float:
    return _detect_bionano("BNX", "LabelPositions", path, head)


def detect_cmap(path: Path, head: str) -> float:
    return _detect_bionano("CMAP", "CMapId", path, head)


def detect_xmap(path: Path, head: str) -> float:
    return 0 if "SmapEntryID" in head else _detect_bionano("XMAP", "XmapEntryID", path, head)


def detect_smap(_: Path, head: str) -> float:
    return float("smapentryid" in head.lower() or "smap file version" in head.lower())


def _get_first_lines(head: str) -> list[str]:
    """Return the first non-empty lines, truncated so that each still ends in a number."""
    lines = [line.strip() for line in head.splitlines() if line.strip(' \t;,"')]
    return [line[:2000].rstrip(".,") for line in lines[:MAX_INSPECTED_LINES]]


def detect_rmaps(_: Path, head: str) -> float:
    is_size_line = [bool(re.match(_RMAP_LINE, line)) for line in _get_first_lines(head)]
    first = is_size_line.index(True) if True in is_size_line else 0
    return (
        0.8
        if first
        and 2 * sum(is_size_line) >= len(is_size_line[first::2])
        and not any(is_size_line[first + 1 :: 2])
        else 0
    )


def detect_maligner(_: Path, head: str) -> float:
    """Require that the first map's sizes sum to its length, unless `head` truncates it."""
    for line in head.splitlines()[:MAX_INSPECTED_LINES]:
        if re.match(MALIGNER_LINE, line[:2000].strip()):
            rest = line.partition("\t")[2] or re.split(_SEPARATOR, line.strip(' "'), maxsplit=1)[1]
            length, count, *sizes = map(int, re.findall(r"\d{1,18}", rest))
            is_consistent = count == len(sizes) and abs(sum(sizes) - length) <= count + length / 100
            return (
                0.8 if is_consistent or (count > len(sizes) > 1000 and head.endswith(line)) else 0
            )
    return 0


def detect_xml(_: Path, head: str) -> float:
    return 1 if re.search(r"(?i)<restriction_map", head) else 0


def detect_digest(path: Path, head: str) -> float:
    return detect_fasta(path, head) / 2


def detect_bed(path: Path, _: str) -> float:
    return 0.6 if get_suffix(path) == ".bed" else 0


def detect_gff(path: Path, head: str) -> float:
    return float(head.startswith("##gff-version") or get_suffix(path) in GFF_SUFFIXES)
