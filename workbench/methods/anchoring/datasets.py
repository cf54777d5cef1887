"""The datasets of anchoring: contigs, their scaffolds, and positions of markers on them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from workbench.compute.jobs import split_range
from workbench.core.array_types import IntArray, TextArray
from workbench.core.arrays import compute_n50, compute_prefix_sums
from workbench.core.datasets import Dataset, to_text_array
from workbench.core.errors import WorkbenchError
from workbench.sequences.fasta import FastaRecord

MAX_BASES = 40_000_000_000
MAX_CONTIGS = 5_000_000
BLOCK_BASES = 1 << 22  # packed at once; a multiple of four
LOWER_CASE_BIT = 0x20  # in ASCII

_PACKED_LETTERS = b"ACTG"  # in the order of bits 1 and 2 of their codes
_UNPACK_TABLE = np.frombuffer(
    bytes(_PACKED_LETTERS[byte >> shift & 3] for byte in range(256) for shift in (0, 2, 4, 6)),
    "<u4",
)
_AMBIGUITY_TABLE = bytes(
    0 if code & ~LOWER_CASE_BIT in _PACKED_LETTERS else code & ~LOWER_CASE_BIT
    for code in range(256)
)


@dataclass(frozen=True, eq=False, kw_only=True)
class ContigSequences(Dataset):
    """Contigs at two bits a base, concatenated on one axis, each from a multiple of four.

    Runs are rows of start, end and value on that axis.
    """

    kind = "anchoring.sequences"
    noun = "sequence contigs"

    lengths: IntArray  # int64
    packed: IntArray  # four bases in each byte, the first in its lowest bits: A, C, T, G
    ambiguous_runs: IntArray  # of other letters; the value is the upper-case letter
    soft_masked_runs: IntArray  # of lower-case letters

    @classmethod
    def from_records(cls, records: Iterable[FastaRecord], **fields: Any) -> Self:
        names, lengths, origin = [], [], 0
        packed: list[IntArray] = [np.empty(0, np.uint8)]
        ambiguous, soft_masked = [_NO_RUNS], [_NO_RUNS]
        for record in records:
            for first, last in split_range(len(record.bases), BLOCK_BASES):
                block = record.bases[first:last].tobytes()
                packed.append(_pack_bases(block))
                if block.translate(None, _PACKED_LETTERS):
                    ambiguous.append(
                        _encode_runs(block.translate(_AMBIGUITY_TABLE), origin + first)
                    )
                    soft_masked.append(
                        _encode_runs(
                            np.frombuffer(block, np.uint8) & LOWER_CASE_BIT, origin + first
                        )
                    )
            names.append(record.name)
            lengths.append(len(record.bases))
            origin += -(-lengths[-1] // 4) * 4
            if origin > MAX_BASES or len(names) > MAX_CONTIGS:
                raise WorkbenchError(
                    f"The limit is {MAX_BASES // 10**9} Gb in {MAX_CONTIGS:,} sequences."
                )
        return cls(
            names=to_text_array(names),
            lengths=np.array(lengths, np.int64),
            packed=np.concatenate(packed),
            ambiguous_runs=np.concatenate(ambiguous),
            soft_masked_runs=np.concatenate(soft_masked),
            **fields,
        )

    @cached_property
    def origins(self) -> IntArray:
        return compute_prefix_sums(-(-self.lengths // 4) * 4)

    def get_bases(self, contig: int, start: int = 0, end: int | None = None) -> IntArray:
        first = int(self.origins[contig]) + start
        last = int(self.origins[contig] + (self.lengths[contig] if end is None else end))
        words = _UNPACK_TABLE[self.packed[first // 4 : -(-last // 4)]]
        letters = words.view(np.uint8)[first % 4 :][: last - first]
        if (ambiguous := _decode_runs(self._ambiguous_columns, first, last)) is not None:
            np.copyto(letters, ambiguous, where=ambiguous > 0)
        if (soft_masked := _decode_runs(self._soft_masked_columns, first, last)) is not None:
            letters |= soft_masked
        return letters

    def iter_records(self) -> Iterator[FastaRecord]:
        return (FastaRecord(name, self.get_bases(n)) for n, name in enumerate(self.names.tolist()))

    def find_gaps(self) -> IntArray:
        """Return the runs of N, as rows of contig, start and end."""
        start, end, _ = self.ambiguous_runs[self.ambiguous_runs[:, 2] == ord("N")].T
        contig = np.searchsorted(self.origins, start, "right") - 1
        return np.column_stack([contig, start - self.origins[contig], end - self.origins[contig]])

    @cached_property
    def _ambiguous_columns(self) -> IntArray:
        return np.ascontiguousarray(self.ambiguous_runs.T)

    @cached_property
    def _soft_masked_columns(self) -> IntArray:
        return np.ascontiguousarray(self.soft_masked_runs.T)

    def summary(self) -> str:
        return f"{super().summary()}, {_format_sizes(self.lengths)}"


@dataclass(frozen=True, eq=False, kw_only=True)
class ContigLengths(Dataset):
    kind = "anchoring.lengths"
    noun = "contig lengths"

    lengths: IntArray  # int64

    def summary(self) -> str:
        return f"{super().summary()}, {_format_sizes(self.lengths)}"


@dataclass(frozen=True, eq=False, kw_only=True)
class AgpScaffolds(Dataset):
    """The objects of an AGP file. The arrays have one entry for each component, in file order."""

    kind = "anchoring.scaffolds"
    noun = "scaffolds"

    scaffold: IntArray  # index into `names`
    contig: TextArray  # its name
    start: IntArray  # in the contig, 0-based
    end: IntArray  # exclusive
    strand: IntArray  # 1, -1, or 0 for unknown
    gap_bp: IntArray  # on its left
    gap_fields: TextArray  # that gap's columns 5 and 7 to 9, joined by tabs; "" without a gap
    tags: TextArray  # columns after the ninth, as PretextView writes them, joined by spaces


@dataclass(frozen=True, eq=False, kw_only=True)
class SequenceLoci(Dataset):
    """One entry for each hit, so a name may have several."""

    kind = "anchoring.loci"
    noun = "markers or clone ends with a place in the sequence"

    name_index: IntArray  # index into `names`
    contig: TextArray  # its name
    bp: IntArray  # 1-based
    strand: IntArray  # 1, -1, or 0 if the file does not give it


_NO_RUNS: IntArray = np.empty((0, 3), np.int64)


def _format_sizes(lengths: IntArray) -> str:
    return f"{lengths.sum() / 1e6:,.1f} Mb, N50 {compute_n50(lengths) / 1000:,.0f} kb"


def _pack_bases(block: bytes) -> IntArray:
    """Pack four letters into each byte. The product gathers their bits 1 and 2 in its top byte."""
    words = np.frombuffer(block + b"A" * (-len(block) % 4), "<u4")
    return ((words >> 1 & 0x03030303) * np.uint32(0x01041040) >> 24).astype(np.uint8)


def _encode_runs(buffer: Any, origin: int) -> IntArray:
    values = np.frombuffer(buffer, np.uint8)
    edges = np.concatenate([[0], np.flatnonzero(values[1:] != values[:-1]) + 1, [len(values)]])
    runs = np.column_stack([edges[:-1] + origin, edges[1:] + origin, values[edges[:-1]]])
    return runs[runs[:, 2] > 0]


def _decode_runs(runs: IntArray, first: int, last: int) -> IntArray | None:
    """Return the run value at each position from `first` to `last`, or None if no run is there."""
    start, end, value = runs[
        :, np.searchsorted(runs[1], first, "right") : runs[0].searchsorted(last)
    ]
    if not len(value):
        return None
    edges = np.column_stack([start, end]).ravel().clip(first, last)
    values = np.append(0, np.column_stack([value, np.zeros_like(value)])).astype(np.uint8)
    return np.repeat(values, np.diff(edges, prepend=first, append=last))
