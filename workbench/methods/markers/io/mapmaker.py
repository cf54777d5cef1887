"""MapMaker's .raw format: the cross type, three counts, the markers and the traits."""

import re
from collections.abc import Iterator
from pathlib import Path

from workbench.compute.jobs import Job
from workbench.core.array_types import TextArray
from workbench.core.datasets import to_text_array
from workbench.core.errors import TRUNCATION_HINT, InputError
from workbench.core.settings import Settings
from workbench.methods.markers.io.dataset_assembly import create_genotypes
from workbench.methods.markers.io.locus_records import (
    LocusRecord,
    decode_records,
    iter_content_lines,
)
from workbench.plugins.interfaces import Imported

CROSS_BY_DATA_TYPE = {"intercross": "f2", "backcross": "bc", "self": "ril", "sib": "ril-sib"}
DATA_TYPE = re.compile(r"^[ \t]*data\s+type\s+(.*)", re.I | re.M)


def detect_format(_: Path, head: str) -> float:
    return 0.95 * bool(DATA_TYPE.search(head))  # OneMap starts with the same line


def read_genotypes(path: Path, _: Settings, job: Job) -> Imported:
    lines = iter_content_lines(path, r"(?m)^[ \t]*#.*")
    line, text = next(((n, text) for n, text in lines if DATA_TYPE.match(text)), (1, ""))
    kind = text.lower().split()
    if not kind or kind[-1] not in CROSS_BY_DATA_TYPE:
        unsupported = f'"{text[:40]}" is not an intercross, a backcross or recombinant inbred lines'
        raise InputError(path, unsupported, line)
    line, text = next(lines, (line, ""))
    counts = re.match(r"(\d{1,18})\s+(\d{1,18})\s+(\d{1,18})\s*(\D.*)?$", text)
    if not counts or (counts[4] or "").strip()[:1].isdigit():
        cause = "expected MapMaker's three counts: individuals, markers and traits"
        raise InputError(path, cause, line)
    individual_count, marker_count, trait_count = map(int, counts.groups()[:3])
    records = parse_records(path, lines, job)
    if not marker_count <= len(records) <= marker_count + trait_count:
        declared_count = marker_count + trait_count
        cause = f"it declares {declared_count:,} markers and traits, but has {len(records):,}"
        raise InputError(path, cause + TRUNCATION_HINT * (len(records) < marker_count), line)
    symbols = dict(re.findall(r"(\S)=(\S)", counts[4] or ""))
    markers = decode_records(path, records[:marker_count], individual_count, symbols)
    phenotypes = {
        record.name: parse_trait(path, record, individual_count)
        for record in records[marker_count:]
    }
    cross = CROSS_BY_DATA_TYPE[kind[-1]]
    data = create_genotypes(
        path, markers, [""] * individual_count, cross=cross, phenotypes=phenotypes
    )
    return Imported((data,))


def parse_records(path: Path, lines: Iterator[tuple[int, str]], job: Job) -> list[LocusRecord]:
    records: list[LocusRecord] = []
    for line, text in lines:
        if text.startswith("*"):
            job.raise_if_cancelled()
            name, *rest = text.split(None, 1)
            records.append(LocusRecord(line, name[1:], rest))
        elif records:
            records[-1].texts.append(text)
        else:
            raise InputError(path, "a marker's name must start with *", line)
    return records


def parse_trait(path: Path, record: LocusRecord, individual_count: int) -> TextArray:
    if len(words := " ".join(record.texts).split()) != individual_count:
        cause = f"{record.name} has {len(words):,} values for {individual_count:,} individuals"
        raise InputError(path, cause, record.line)
    return to_text_array(["" if word == "-" else word for word in words])
