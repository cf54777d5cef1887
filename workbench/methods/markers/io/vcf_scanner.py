"""Kernels that parse the sample fields of VCF records into calls and allele depths."""

import numpy as np

from workbench.compute.jit import kernel
from workbench.core.array_types import IntArray
from workbench.methods.markers.datasets import MISSING, A, B, H

NEWLINE, TAB, COLON, COMMA, DOT, SLASH, BAR, MINUS, ZERO, NINE = b"\n\t:,./|-09"
FIXED_COLUMNS = 9  # CHROM to FORMAT
GT, AD, DP, PL, GL, OTHER_KEY = range(6)  # the FORMAT keys that are read
MAX_ALLELES, MAX_VALUES = 4, 10  # alleles counted per site, and their diploid genotypes
CALL_DEPTH = 8  # reads that a call without depths or likelihoods stands for
HETEROZYGOTE_PHRED, READ_ERROR_PHRED = 3.0, 25.0  # per read, against the matching homozygote
VALID, INVALID_GT, POLYPLOID = range(3)


@kernel
def split_fixed_columns(text: IntArray, line_count: int) -> tuple[IntArray, IntArray]:
    """Return the text of each line's fixed columns, and the offset that follows them."""
    labels, offsets = np.empty(len(text), np.uint8), np.empty(line_count, np.int64)
    offset = written = 0
    for line in range(line_count):
        column = 0
        while text[offset] != NEWLINE and (text[offset] != TAB or column < FIXED_COLUMNS - 1):
            column += text[offset] == TAB
            labels[written] = text[offset]
            offset, written = offset + 1, written + 1
        labels[written] = NEWLINE
        offsets[line], written = offset, written + 1
        while text[offset] != NEWLINE:
            offset += 1
        offset += 1
    return labels[:written], offsets


@kernel
def _parse_samples(
    text: IntArray, offset: int, keys: IntArray, values: IntArray, counts: IntArray
) -> int:
    """Fill `values` [sample, key, index], in tenths and without sign; return the sample count.

    A missing value is -1, and any other text -2.
    """
    sample = 0
    while text[offset] != NEWLINE and sample < len(values):
        field, key, index, number, scale = 0, keys[0], 0, -1, 0
        counts[sample] = 0
        while True:
            offset += 1
            byte = text[offset]
            if ZERO <= byte <= NINE:
                if number > -2 and scale < 2 and number < 1 << 24:
                    digit = byte - ZERO
                    number = number + digit if scale else 10 * (max(number, 0) + digit)
                    scale += scale > 0
            elif byte == DOT:
                scale = 1
            elif byte in (TAB, NEWLINE, COLON, COMMA, SLASH, BAR):
                values[sample, key, min(index, MAX_VALUES)] = number
                index, number, scale = index + 1, -1, 0
                counts[sample, key] = index
                if byte == COLON:
                    field = min(field + 1, len(keys) - 1)
                    key, index = keys[field], 0
                elif byte in (TAB, NEWLINE):
                    break
            elif byte > MINUS or (key == GT and byte == MINUS):
                number = -2
        sample += 1
    while text[offset] == TAB and text[offset + 1] in (TAB, NEWLINE):
        offset += 1
    return sample + (text[offset] != NEWLINE)


@kernel
def _select_alleles(values: IntArray, counts: IntArray) -> tuple[int, int]:
    """Return the two alleles that are called most often, in the file's order."""
    totals = np.zeros(MAX_ALLELES)
    totals[:2] = 0.5
    for sample in range(len(values)):
        for index in range(min(counts[sample, GT], 2)):
            if 0 <= values[sample, GT, index] < 10 * MAX_ALLELES:
                totals[values[sample, GT, index] // 10] += 1
    first = int(totals.argmax())
    totals[first] = -1
    second = int(totals.argmax())
    return min(first, second), max(first, second)


@kernel
def _convert_likelihoods(hom_a: float, het: float, hom_b: float) -> tuple[int, int]:
    """Return the read counts that would give these Phred-scaled likelihoods."""
    if het >= min(hom_a, hom_b):
        depth = round((het - min(hom_a, hom_b)) / HETEROZYGOTE_PHRED)
        return (depth, 0) if hom_a < hom_b else (0, depth)
    gain = READ_ERROR_PHRED - HETEROZYGOTE_PHRED
    determinant = gain**2 - HETEROZYGOTE_PHRED**2
    first = (gain * (hom_b - het) + HETEROZYGOTE_PHRED * (hom_a - het)) / determinant
    second = (gain * (hom_a - het) + HETEROZYGOTE_PHRED * (hom_b - het)) / determinant
    return max(round(first), 1), max(round(second), 1)


@kernel
def _convert_samples(values: IntArray, counts: IntArray, calls: IntArray, depths: IntArray) -> int:
    """Fill one record's `calls` and `depths`; return VALID or the fault."""
    first, second = _select_alleles(values, counts)
    het_index = second * (second + 1) // 2 + first
    first_index, second_index = first * (first + 3) // 2, second * (second + 3) // 2
    for sample in range(len(values)):
        call, ploidy = MISSING, counts[sample, GT]
        if ploidy > 2:
            return POLYPLOID
        if ploidy:
            left, right = values[sample, GT, 0], values[sample, GT, ploidy - 1]
            if min(left, right) < -1:
                return INVALID_GT
            if left in (10 * first, 10 * second) and right in (10 * first, 10 * second):
                call = H if left != right else A if left == 10 * first else B
        key = PL if counts[sample, PL] > second_index else GL
        if counts[sample, AD] > second and values[sample, AD, first] >= 0:
            reads = values[sample, AD, first] // 10, max(values[sample, AD, second], 0) // 10
        elif counts[sample, key] > second_index and values[sample, key, het_index] >= 0:
            scale = 0.1 if key == PL else 1.0
            reads = _convert_likelihoods(
                scale * values[sample, key, first_index],
                scale * values[sample, key, het_index],
                scale * values[sample, key, second_index],
            )
        else:
            depth = CALL_DEPTH if call != MISSING else 0
            reads = (depth, depth) if call == H else (depth, 0) if call == A else (0, depth)
        if reads[0] + reads[1] == 0 or (counts[sample, DP] and values[sample, DP, 0] == 0):
            call, reads = MISSING, (0, 0)
        elif not ploidy:
            call = H if 10 * min(reads) > max(reads) else A if reads[0] > reads[1] else B
        divisor = max(max(reads) / 255, 1.0)
        calls[sample] = call
        depths[sample, 0], depths[sample, 1] = reads[0] / divisor, reads[1] / divisor
    return VALID


@kernel
def parse_records(
    text: IntArray, offsets: IntArray, keys: IntArray, calls: IntArray, depths: IntArray
) -> IntArray:
    """Fill `calls` and `depths`, given `keys` [record, field]; return [record, (count, fault)]."""
    values = np.empty((calls.shape[1], OTHER_KEY + 1, MAX_VALUES + 1), np.int64)
    counts = np.empty((calls.shape[1], OTHER_KEY + 1), np.int64)
    status = np.zeros((len(offsets), 2), np.int64)
    for record in range(len(offsets)):
        status[record, 0] = _parse_samples(text, offsets[record], keys[record], values, counts)
        if status[record, 0] == len(values):
            status[record, 1] = _convert_samples(values, counts, calls[record], depths[record])
    return status
