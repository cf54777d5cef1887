"""Find motifs on both strands of a sequence, and runs of unknown bases."""

from typing import NamedTuple

import numpy as np

from workbench.compute.jit import kernel
from workbench.compute.jobs import split_range
from workbench.core.array_types import IntArray
from workbench.sequences.enzymes import MAX_SITE_LENGTH, Enzyme
from workbench.sequences.fasta import reverse_complement

BLOCK_BASES = 1 << 22  # bases scanned at a time; bounds the scratch memory
IUPAC_BASES = {
    **{base: base for base in "ACGT"},
    **{"R": "AG", "Y": "CT", "K": "GT", "M": "AC", "S": "CG", "W": "AT"},
    **{"B": "CGT", "D": "AGT", "H": "ACT", "V": "ACG", "N": "ACGT"},
}


class RecognitionSites(NamedTuple):
    start: IntArray  # leftmost base of each site, 0-based and ascending
    strand: IntArray  # 1 or -1; a palindromic site is reported once, as 1


def find_sites(bases: IntArray, site: str) -> RecognitionSites:
    """Find `site`, which may contain IUPAC codes. An unknown base in `bases` matches nothing."""
    forward = np.frombuffer(site.upper().encode(), np.uint8)
    masks = _build_match_masks(forward) | _build_match_masks(
        reverse_complement(forward)
    ) << np.uint64(MAX_SITE_LENGTH)
    scratch = np.empty(min(len(bases), BLOCK_BASES) + 1, np.int64)
    hits = [np.empty(0, np.int64)]
    for block_start, block_stop in split_range(len(bases), BLOCK_BASES):
        block = np.ascontiguousarray(bases[block_start : block_stop + len(site) - 1]).view()
        block.flags.writeable = False  # avoids compiling the kernel a second time
        hits.append(scratch[: _scan_block(block, masks, len(site), scratch)] + 2 * block_start)
    start, reverse = np.divmod(np.concatenate(hits), 2)
    return RecognitionSites(start, (1 - 2 * reverse).astype(np.int8))


def _build_match_masks(site: IntArray) -> IntArray:
    """Return, for each byte value, a bit mask of the site positions that accept it."""
    masks = np.zeros(256, np.uint64)
    for index, code in enumerate(site.tobytes().decode()):
        letters = IUPAC_BASES[code].replace("T", "TU")
        masks[list((letters + letters.lower()).encode())] |= np.uint64(1 << index)
    return masks


@kernel
def _scan_block(bases: IntArray, masks: IntArray, length: int, hits: IntArray) -> int:
    """Run a shift-and search with one strand in each half of a word, and return the hit count.

    Each hit is stored in `hits` as 2 * start + is_reverse.
    """
    one, half = np.uint64(1), np.uint64(MAX_SITE_LENGTH)
    start_bits = one | one << half
    forward_end = one << np.uint64(length - 1)
    either_end = forward_end | forward_end << half
    state, count = np.uint64(0), 0
    for index in range(len(bases)):
        state = (state << one | start_bits) & masks[bases[index]]
        if state & either_end:
            hits[count] = 2 * (index + 1 - length) + (0 if state & forward_end else 1)
            count += 1
    return count


def find_cut_positions(bases: IntArray, enzyme: Enzyme) -> IntArray:
    """Return the number of bases to the left of each cut in the top strand, ascending."""
    start, strand = find_sites(bases, enzyme.site)
    cuts = np.unique(
        start + np.where(strand > 0, enzyme.cut, len(enzyme.site) - enzyme.opposite_cut)
    )
    return cuts[(cuts > 0) & (cuts < len(bases))]


def find_gaps(bases: IntArray, min_length: int = 1) -> IntArray:
    """Return the runs of N as rows of (start, end)."""
    edges, in_gap = [np.empty(0, np.int64)], False
    for block_start, block_stop in split_range(len(bases), BLOCK_BASES):
        unknown = bases[block_start:block_stop] | 0x20 == ord("n")
        edges.append(block_start + np.flatnonzero(np.diff(unknown, prepend=in_gap)))
        in_gap = unknown[-1]
    runs = np.concatenate([*edges, np.full(int(in_gap), len(bases))]).reshape(-1, 2)
    return runs[runs[:, 1] - runs[:, 0] >= min_length]
