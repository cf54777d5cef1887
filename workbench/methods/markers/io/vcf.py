"""Genotypes from a VCF file: its allele depths or likelihoods, or else its calls."""

import re
from pathlib import Path

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.datasets import to_text_array
from workbench.core.errors import InputError
from workbench.core.formatting import format_count
from workbench.io.names import deduplicate_names
from workbench.methods.markers.datasets import decode_bitplanes
from workbench.methods.markers.io.call_table import CallTableReader
from workbench.methods.markers.io.dataset_assembly import MarkerRows, create_genotypes
from workbench.methods.markers.io.families import DEPTHS_BY_CALL
from workbench.methods.markers.io.parent_options import ParentOptions, apply_parents
from workbench.methods.markers.io.position_columns import parse_position_fields
from workbench.plugins.interfaces import Imported

FIXED_COLUMNS = 9  # CHROM to FORMAT
MAX_TITLE_LINES = 5  # tolerated above the header


def detect_format(_: Path, head: str) -> float:
    return float(bool(re.search(r"^\W?(##fileformat=VCF|#CHROM\tPOS\t)", head, re.I | re.M)))


def _read_sample_names(reader: CallTableReader) -> list[str]:
    skipped = 0  # title lines
    while (
        "#CHROM" not in (header := reader.pop_row()).cells[0].upper() and skipped < MAX_TITLE_LINES
    ):
        skipped += not header.cells[0].startswith("##")
    samples = list(filter(None, header.cells[FIXED_COLUMNS:]))
    if header.cells[0].upper() != "#CHROM" or not samples:
        cause = "expected the #CHROM line, with tabs between its columns and the samples' names"
        raise InputError(reader.path, cause, header.line)
    return samples


def read_genotypes(path: Path, options: ParentOptions, job: Job) -> Imported:
    from workbench.methods.markers.io.vcf_records import read_blocks

    samples = _read_sample_names(reader := CallTableReader(path, "\t"))
    blocks = read_blocks(reader, len(samples), job)
    filtered_count = sum(block.filtered_count for block in blocks)
    if not any(len(block.lines) for block in blocks):
        raise InputError(
            path, "every record fails FILTER" if filtered_count else "it holds no markers"
        )
    lines = np.concatenate([block.lines for block in blocks])
    ids, chromosome, position = (
        [cell for block in blocks for cell in block.labels[column]] for column in range(3)
    )
    sites = zip(ids, chromosome, position, strict=True)
    names = [f"{contig}_{bp}" if name in (".", "") else name for name, contig, bp in sites]
    depths = None
    if any(block.depths is not None for block in blocks):
        depths = np.concatenate(
            [
                DEPTHS_BY_CALL[decode_bitplanes(block.bitplanes, len(samples))]
                if block.depths is None
                else block.depths
                for block in blocks
            ]
        )
    keys = sorted({key for block in blocks for key in block.source_keys})
    notes = [f"Genotypes are read from {' and '.join(keys)}."] * (depths is not None)
    if filtered_count:
        notes.append(f"Left out for failing FILTER: {format_count(filtered_count, 'record')}.")
    markers = MarkerRows(
        lines, [deduplicate_names(names)], np.concatenate([block.bitplanes for block in blocks])
    )
    del blocks
    data = create_genotypes(
        path,
        markers,
        samples,
        chromosome=to_text_array(chromosome),
        allele_depths=depths,
        **parse_position_fields(path, position, lines, "bp"),
    )
    imported = apply_parents(path, data, options)
    return imported._replace(notes=(*notes, *imported.notes))
