"""OneMap's .raw format, and its older form without names of individuals."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.datasets import to_text_array
from workbench.core.errors import TRUNCATION_HINT, InputError
from workbench.core.settings import Settings
from workbench.methods.markers.datasets import Genotypes
from workbench.methods.markers.genetics.crosses import OUTBRED
from workbench.methods.markers.io.dataset_assembly import create_genotypes
from workbench.methods.markers.io.locus_records import (
    LocusRecord,
    decode_records,
    iter_content_lines,
)
from workbench.methods.markers.io.mapmaker import (
    CROSS_BY_DATA_TYPE,
    DATA_TYPE,
    parse_records,
    parse_trait,
)
from workbench.methods.markers.io.position_columns import parse_position_fields
from workbench.methods.markers.io.segregation_types import TypedLocus, create_typed_genotypes
from workbench.plugins.interfaces import Imported

# Wu et al. (2002), by the number that ends a type such as D1.10; o is a null allele.
_PARENTS = (
    "abxcd abxac abxco aoxbo abxao aoxab abxab aoxao "
    "abxcc abxaa abxoo boxaa aoxoo ccxab aaxab ooxab aaxbo ooxao"
)
PARENTS_BY_TYPE = dict(enumerate(_PARENTS.split(), 1))
TYPED_MARKER = re.compile(r"^[ \t]*\*\S+\s+([A-D][1-3]?\.\d\d?|A\.H\.B|[ACD]\.[ABH])\s", re.M)


def detect_format(_: Path, head: str) -> float:
    return float(bool(TYPED_MARKER.search(head)))


def read_genotypes(path: Path, _: Settings, job: Job) -> Imported:
    lines = iter_content_lines(path, r"(?m)^[ \t]*#.*")
    line, text = next(
        ((n, text) for n, text in lines if DATA_TYPE.match(text) or text[0].isdigit()), (1, "")
    )
    cross, individuals = OUTBRED, []
    if has_names := bool(DATA_TYPE.match(text)):
        cross = (CROSS_BY_DATA_TYPE | {"outcross": OUTBRED}).get(text.lower().split()[-1], "")
        if not cross:
            raise InputError(path, f'"{text[:40]}" is no cross type of OneMap', line)
        line, text = next(lines, (line, ""))
    if not re.fullmatch(r"\d{1,9}(\s+\d{1,9}){1,4}", text):
        raise InputError(path, "expected OneMap's counts of individuals and markers", line)
    individual_count, marker_count = map(int, text.split()[:2])
    if has_names:
        individuals = next(lines, (line, ""))[1].split()
        if len(individuals) != individual_count:
            raise InputError(
                path, f"it names {len(individuals):,} of {individual_count:,} individuals", line + 1
            )
    records = parse_records(path, lines, job)
    if len(records) < marker_count or any(
        TYPED_MARKER.match(f"*m {' '.join(record.texts)}") for record in records[marker_count:]
    ):
        cause = f"it declares {marker_count:,} markers, but has {len(records):,} records"
        raise InputError(path, cause + TRUNCATION_HINT * (len(records) < marker_count), line)
    fields = _parse_extra_records(path, records[marker_count:], marker_count, individual_count)
    individuals = individuals or [""] * min(individual_count, 1 << 20)
    return Imported((_decode_markers(path, records[:marker_count], cross, individuals, fields),))


def _parse_extra_records(
    path: Path, records: list[LocusRecord], marker_count: int, individual_count: int
) -> dict[str, Any]:
    fields: dict[str, Any] = {"phenotypes": {}}
    for record in records:
        if record.name not in ("CHROM", "POS"):
            texts = [text.replace(",", " ") for text in record.texts]
            fields["phenotypes"][record.name] = parse_trait(
                path, record._replace(texts=texts), individual_count
            )
        elif len(cells := " ".join(record.texts).split()) != marker_count:
            raise InputError(
                path,
                f"{record.name} has {len(cells):,} values for {marker_count:,} markers",
                record.line,
            )
        elif record.name == "CHROM":
            fields["chromosome"] = to_text_array(cells)
        else:
            fields |= parse_position_fields(path, cells, np.full(marker_count, record.line), "bp")
    return fields


def _decode_markers(
    path: Path,
    records: list[LocusRecord],
    cross: str,
    individuals: list[str],
    fields: dict[str, Any],
) -> Genotypes:
    loci = []
    for line, name, texts in records:
        kind, *calls = " ".join(texts).lower().replace(",", " ").split() or [""]
        number = kind.rpartition(".")[2]
        parents = PARENTS_BY_TYPE.get(
            int(number) if number.isdecimal() and len(number) < 3 else 0, ""
        )
        if cross == OUTBRED and not parents:
            raise InputError(
                path, f'{name} has the type "{kind[:20]}", which is no segregation type', line
            )
        loci.append(TypedLocus(line, name, parents, calls))
    if cross == OUTBRED:
        return create_typed_genotypes(path, loci, individuals, **fields)
    lettered = [
        LocusRecord(locus.line, locus.name, ["h" if call == "ab" else call for call in locus.calls])
        for locus in loci
    ]
    return create_genotypes(
        path,
        decode_records(path, lettered, len(individuals), {}),
        individuals,
        cross=cross,
        **fields,
    )
