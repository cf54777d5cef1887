"""HapMap tables, as TASSEL writes them: eleven columns, then nucleotide calls."""

from itertools import product

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.errors import InputError
from workbench.methods.markers.datasets import MISSING, A, B, Genotypes, H
from workbench.methods.markers.io import dataset_assembly
from workbench.methods.markers.io.call_codes import MISSING_CODES
from workbench.methods.markers.io.call_table import CallBlock, CallTableReader
from workbench.methods.markers.io.position_columns import parse_chromosomes, parse_position_fields

FIXED_COLUMNS = 11  # rs# to QCcode
BASE_BITS = {"a": 1, "c": 2, "g": 4, "t": 8}
AMBIGUITY_CODES = {"r": "ag", "y": "ct", "s": "cg", "w": "at", "k": "gt", "m": "ac"}
_PAIRS = {
    first + second: BASE_BITS[first] | BASE_BITS[second]
    for first, second in product(BASE_BITS, repeat=2)
}
BASE_SET_CODES = (
    MISSING_CODES
    | dict.fromkeys(
        ["nn", "0", "00", "+", "++", "+-", "-+"], MISSING
    )  # insertions and deletions too
    | BASE_BITS
    | _PAIRS
    | {letter: _PAIRS[bases] for letter, bases in AMBIGUITY_CODES.items()}
)


def _convert_block(block: CallBlock) -> CallBlock:
    """The two commonest bases of a marker are its alleles, in alphabetical order."""
    counts = np.column_stack(
        [np.count_nonzero(block.calls & bit, axis=1) for bit in BASE_BITS.values()]
    )
    alleles = 1 << np.sort(np.argsort(-counts, axis=1, kind="stable")[:, :2], axis=1)
    first, second = alleles[:, :1], alleles[:, 1:]
    calls = np.select(
        [block.calls == first, block.calls == first | second, block.calls == second], [A, H, B]
    )
    return CallBlock(
        block.lines, [block.labels[column] for column in (0, 2, 3)], calls.astype(np.uint8)
    )


def read_hapmap(reader: CallTableReader, job: Job) -> Genotypes:
    header = reader.pop_row()
    if not (individuals := list(filter(None, header.cells[FIXED_COLUMNS:]))):
        raise InputError(
            reader.path, "expected the samples' names after HapMap's eleven columns", header.line
        )
    blocks = reader.iter_call_blocks(FIXED_COLUMNS, len(individuals), BASE_SET_CODES, job)
    markers = dataset_assembly.collect_marker_rows(reader.path, map(_convert_block, blocks))
    _, chromosome, position = markers.labels
    positions = parse_position_fields(reader.path, position, markers.lines, "bp")
    return dataset_assembly.create_genotypes(
        reader.path, markers, individuals, chromosome=parse_chromosomes(chromosome), **positions
    )
