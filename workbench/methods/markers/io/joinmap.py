"""JoinMap's .loc format: a header of keys, the loci, and optionally the individuals' names."""

import re
from pathlib import Path

from workbench.compute.jobs import Job
from workbench.core.errors import TRUNCATION_HINT, InputError
from workbench.core.settings import Settings
from workbench.io.numbers import is_count
from workbench.methods.markers.genetics.crosses import ADVANCED_MESSAGE, OUTBRED
from workbench.methods.markers.io.dataset_assembly import create_genotypes
from workbench.methods.markers.io.locus_records import (
    LocusRecord,
    decode_records,
    iter_content_lines,
    remove_whitespace,
)
from workbench.methods.markers.io.segregation_types import TypedLocus, create_typed_genotypes
from workbench.plugins.interfaces import Imported

CROSS_BY_POPULATION_TYPE = {
    "BC1": "bc",
    "F2": "f2",
    r"RI\d*": "ril",
    "DH[12]?|HAP1?": "dh",
    "CP": OUTBRED,
}
TYPED_LOCUS = re.compile(r'"?([^\s"<]+)"?\s*<([a-z]{2}x[a-z]{2})>', re.I)
HEADER_KEY = re.compile(r"^[ \t]*(name|popt|nloc|nind)\s*=\s*(\S*)", re.I | re.M)
NAMES_SECTION = re.compile("individual names", re.I)
ANNOTATION = re.compile(r"<[^>]*>|\{[^}]*\}|\([^)]*\)")  # segregation type, phase or classes

LocHeader = dict[str, tuple[int, str]]  # key -> (line number, value)


def detect_format(_: Path, head: str) -> float:
    return float({"popt", "nloc"} <= {key.lower() for key, _ in HEADER_KEY.findall(head)})


def read_genotypes(path: Path, _: Settings, job: Job) -> Imported:
    header: LocHeader = {}
    lines, body, names = iter_content_lines(path, ";.*"), [], []
    for line, text in lines:
        if match := HEADER_KEY.match(text):
            header[match[1].lower()] = line, match[2]
        elif NAMES_SECTION.match(text):
            names = [text for _, text in lines]
        elif header:
            body.append((line, text))
    cross, individual_count = _parse_cross(path, header), _parse_count(path, header, "nind")
    if names and len(names) != individual_count:
        raise InputError(path, f"it names {len(names):,} of {individual_count:,} individuals")
    if cross == OUTBRED:
        loci = _parse_typed_loci(path, body)
        data = create_typed_genotypes(path, loci, names or [""] * min(individual_count, 1 << 20))
    else:
        markers = decode_records(
            path, _parse_records(body, individual_count, job), individual_count, {}
        )
        data = create_genotypes(path, markers, names or [""] * individual_count, cross=cross)
    declared_count = _parse_count(path, header, "nloc")
    if len(data) != declared_count:
        cause = f"nloc is {declared_count}, but the file has {len(data):,} loci"
        raise InputError(
            path, cause + TRUNCATION_HINT * (len(data) < declared_count), header["nloc"][0]
        )
    return Imported((data,))


def _parse_typed_loci(path: Path, lines: list[tuple[int, str]]) -> list[TypedLocus]:
    """A locus starts with its name and segregation type. Its phase is inferred anew."""
    loci: list[TypedLocus] = []
    for line, text in lines:
        if match := TYPED_LOCUS.match(text):
            loci.append(TypedLocus(line, match[1], match[2].lower(), []))
            text = text[match.end() :]
        elif not loci or "<" in text:
            raise InputError(path, "a locus of a CP population needs a type such as <lmxll>", line)
        for word in ANNOTATION.sub(" ", text).lower().split():
            loci[-1].calls.extend(word[start : start + 2] for start in range(0, len(word), 2))
    return loci


def _parse_records(
    lines: list[tuple[int, str]], individual_count: int, job: Job
) -> list[LocusRecord]:
    """A locus continues over lines until it has `individual_count` calls."""
    records, remaining = list[LocusRecord](), 0
    for line, text in lines:
        if "<" in text or "{" in text or "(" in text:
            text = ANNOTATION.sub(" ", text)
        if remaining <= 0 and (words := text.split(None, 1)):
            job.raise_if_cancelled()
            records.append(LocusRecord(line, words[0], []))
            text, remaining = "".join(words[1:]), individual_count
        if letters := remove_whitespace(text):
            records[-1].texts.append(letters)
            remaining -= len(letters)
    return records


def _parse_count(path: Path, header: LocHeader, key: str) -> int:
    line, value = header.get(key, (None, ""))
    if not is_count(value):
        raise InputError(path, f"the header needs {key} = a whole number", line)
    return int(value)


def _parse_cross(path: Path, header: LocHeader) -> str:
    line, name = header.get("popt", (None, ""))
    for pattern, cross in CROSS_BY_POPULATION_TYPE.items():
        if re.fullmatch(pattern, name, re.I):
            return "f2" if name.upper() == "RI2" else cross
    unsupported = f'the population type "{name}" cannot be mapped; BC1, F2, RIx, DH, HAP and CP can'
    raise InputError(
        path, ADVANCED_MESSAGE if re.match(r"(?i)IM\d|BC[ab]\d", name) else unsupported, line
    )
