"""The records of a VCF file, as calls and allele depths of all its samples."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import IntArray
from workbench.core.errors import TRUNCATION_HINT, InputError
from workbench.methods.markers.datasets import MAX_CALLS, encode_bitplanes
from workbench.methods.markers.genetics.crosses import POLYPLOID_MESSAGE
from workbench.methods.markers.io import vcf_scanner
from workbench.methods.markers.io.call_table import CallTableReader, require_bounded_padding

FORMAT_KEYS = ("GT", "AD", "DP", "PL", "GL")  # in the order of the scanner's constants
LIKELIHOOD_KEYS = ("AD", "PL", "GL")
MAX_FORMAT_FIELDS = 24  # later fields are ignored
MAX_DEPTH_CALLS = MAX_CALLS // 4  # two bytes each
FAULTS = {
    vcf_scanner.INVALID_GT: "a GT field is no genotype, such as 0/1",
    vcf_scanner.POLYPLOID: f"a GT field has more than two alleles: {POLYPLOID_MESSAGE}",
}


class VcfBlock(NamedTuple):
    lines: IntArray
    labels: list[list[str]]  # the columns ID, CHROM and POS
    bitplanes: IntArray
    depths: IntArray | None  # [record, sample, allele]; None without AD, PL or GL
    source_keys: set[str]  # the FORMAT keys that the genotypes come from
    filtered_count: int  # records that fail FILTER, which are left out


def read_blocks(reader: CallTableReader, sample_count: int, job: Job) -> list[VcfBlock]:
    blocks, call_count = [], 0
    for first_line, text in reader.iter_text_blocks():
        job.raise_if_cancelled()
        blocks.append(block := _parse_block(reader.path, text, first_line, sample_count))
        call_count += len(block.lines) * sample_count
        if call_count > (limit := MAX_CALLS if block.depths is None else MAX_DEPTH_CALLS):
            raise InputError(reader.path, f"it has more than the limit of {limit:,} calls")
    return blocks


def _parse_block(path: Path, block: bytes, first_line: int, sample_count: int) -> VcfBlock:
    text = np.frombuffer(block, np.uint8)
    label_bytes, offsets = vcf_scanner.split_fixed_columns(text, block.count(b"\n"))
    rows = [line.split("\t") for line in label_bytes.tobytes().decode().split("\n")[:-1]]
    filled = [index for index, row in enumerate(rows) if row[0].strip()[:1] not in ("", "#")]
    require_bounded_padding(path, len(filled) * sample_count, len(text), first_line)
    rows = [rows[index] + [""] * (vcf_scanner.FIXED_COLUMNS - len(rows[index])) for index in filled]
    lines = first_line + np.array(filled, int)
    formats, format_index = np.unique([row[-1].strip() for row in rows], return_inverse=True)
    keys = np.full((len(formats), MAX_FORMAT_FIELDS + 1), vcf_scanner.OTHER_KEY)
    source_keys = set()
    for index, names in enumerate(name.upper().split(":") for name in formats.tolist()):
        for field, name in enumerate(names[:MAX_FORMAT_FIELDS]):
            keys[index, field] = [*FORMAT_KEYS, name].index(name)
        usable = [key for key in (*LIKELIHOOD_KEYS, "GT") if key in names]
        if not usable and names != [""]:
            cause = f"FORMAT is {formats[index][:30]}, which has none of GT, AD, PL and GL"
            raise InputError(path, cause, int(lines[np.argmax(format_index == index)]))
        source_keys.update(usable[:1])
    calls = np.zeros((len(rows), sample_count), np.uint8)
    depths = np.zeros((*calls.shape, 2), np.uint8)
    counts, faults = vcf_scanner.parse_records(
        text, offsets[filled], keys[format_index], calls, depths
    ).T
    for record in np.flatnonzero((counts != sample_count) | (faults > 0))[:1]:
        is_short = counts[record] < sample_count
        found = f"{counts[record]:,}" if is_short else "more"
        cause = f"the row has {found} calls, but the header requires {sample_count:,}"
        raise InputError(
            path,
            FAULTS.get(faults[record], cause + TRUNCATION_HINT * bool(is_short)),
            int(lines[record]),
        )
    passed = np.array([row[6].strip().upper() in ("PASS", ".", "") for row in rows], bool)
    labels = [
        [rows[index][column].strip() for index in np.flatnonzero(passed)] for column in (2, 0, 1)
    ]
    has_depths = not source_keys.isdisjoint(LIKELIHOOD_KEYS)
    return VcfBlock(
        lines[passed],
        labels,
        encode_bitplanes(calls[passed]),
        depths[passed] if has_depths else None,
        source_keys,
        int((~passed).sum()),
    )
