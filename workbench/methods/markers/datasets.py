"""The datasets of the marker method: genotypes, and the marker positions that a file gives."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from workbench.core.array_types import BoolArray, FloatArray, IntArray, TextArray
from workbench.core.datasets import Dataset, create_empty_text_array, to_text_array
from workbench.core.errors import WorkbenchError

MAX_MARKERS = 20_000_000
MAX_INDIVIDUALS = 10_000
MAX_CALLS = 4_000_000_000  # 1.5 GB of bitplanes
CHROMOSOME_SAMPLE_SIZE = 2_000  # markers sampled to find a group's majority chromosome
COMPARISON_SAMPLE_SIZE, MIN_CALL_AGREEMENT = (
    500,
    0.8,
)  # Markers compared between two files, and the fraction of equal calls that identifies one cross.
POSITION_IN_NAME = re.compile(r"(.+?)[_:](\d{1,15})(?:[_:][ACGT_:/]+)?")

# A call is the set of genotypes that it allows, one bit each.
MISSING, A, H, B = 0, 1, 2, 4
NOT_B, NOT_A = A | H, H | B
CALL_LETTERS = "-AHDB-C-"  # indexed by call, as R/qtl and MapMaker write them
INHERITANCE_LABELS = ("ac", "ad", "bc", "bd")  # the mother is ab and the father cd


def _create_empty_array() -> FloatArray:
    return np.empty(0)


@dataclass(frozen=True, eq=False, kw_only=True)
class MarkerPositions(Dataset):
    """An array is empty if the file lacks that column; blank cells are "" or NaN."""

    kind = "markers.positions"
    noun = "marker positions"

    # Or scaffold, or linkage group.
    chromosome: TextArray = field(default_factory=create_empty_text_array)
    cm: FloatArray = field(default_factory=_create_empty_array)
    bp: FloatArray = field(default_factory=_create_empty_array)  # 1-based

    @property
    def positions(self) -> FloatArray:
        """Physical positions if the file has them, else genetic ones."""
        return self.bp if len(self.bp) else self.cm

    def find_majority_chromosome(self, markers: IntArray) -> str:
        """Return the chromosome that the file gives for over half of `markers`, or ""."""
        if not len(self.chromosome):
            return ""
        votes = Counter(
            self.chromosome[markers[:: len(markers) // CHROMOSOME_SAMPLE_SIZE + 1]].tolist()
        )
        del votes[""]
        return next((label for label, count in votes.items() if 2 * count > votes.total()), "")

    def get_positions_on(self, chromosome: str, markers: IntArray) -> FloatArray:
        """Return the positions of `markers`, with NaN for those not on `chromosome`."""
        if not chromosome or not len(self.positions):
            return np.full(len(markers), np.nan)
        return np.where(self.chromosome[markers] == chromosome, self.positions[markers], np.nan)

    def format_position(self, marker: int) -> str:
        parts = [self.chromosome[marker]] if len(self.chromosome) else []
        for values, template in ((self.cm, "{:.1f} cM"), (self.bp, "{:,.0f} bp")):
            if len(values) and np.isfinite(values[marker]):
                parts.append(template.format(values[marker]))
        return ", ".join(filter(None, parts))


@dataclass(frozen=True, eq=False, kw_only=True)
class Genotypes(MarkerPositions):
    """Bit i of genotype_bitplanes[marker, g] is set if individual i's call allows genotype g.

    The genotypes are A, H and B, in that order.
    """

    kind = "markers.genotypes"
    noun = "genotyped markers"

    individuals: TextArray  # names
    genotype_bitplanes: IntArray  # uint64
    cross: str = ""  # "" if the file does not state it
    map_function: str = ""
    phenotypes: dict[str, TextArray] = field(default_factory=dict)  # text, one entry per individual
    # Reads [marker, individual, allele] of the alleles of A and B, if the file has them.
    allele_depths: IntArray | None = None
    # [marker, individual], if the file states segregation types. Bit 2m + p is set if the call
    # allows the mother's allele m with the father's allele p.
    inheritance_calls: IntArray | None = None
    # The individuals of a family are contiguous; without names, all form one family.
    family_names: tuple[str, ...] = ()
    family_sizes: tuple[int, ...] = ()
    parent_depths: IntArray | None = None  # reads [marker, family, mother or father, allele]

    @property
    def family_offsets(self) -> IntArray:
        return np.cumsum([0, *(self.family_sizes or [len(self.individuals)])])

    def unpack_calls(self, markers: IntArray | slice = slice(None)) -> IntArray:
        """Return the calls [marker, individual]."""
        return decode_bitplanes(self.genotype_bitplanes[markers], len(self.individuals))

    def summary(self) -> str:
        families = f" of {len(self.family_names)} families" * (len(self.family_names) > 1)
        return f"{len(self):,} markers in {len(self.individuals):,} individuals{families}"

    def has_same_items(self, previous: Self) -> bool:
        """Compare calls too, because different crosses typed on one chip share marker names."""
        if not super().has_same_items(previous):
            return False
        markers, previous_markers = _find_shared_names(self.names, previous.names)
        step = len(markers) // COMPARISON_SAMPLE_SIZE + 1
        columns, previous_columns = _find_shared_names(self.individuals, previous.individuals)
        new = self.unpack_calls(markers[::step])[:, columns]
        old = previous.unpack_calls(previous_markers[::step])[:, previous_columns]
        both_called = (new != MISSING) & (old != MISSING)
        return bool(
            np.count_nonzero(new & old) > MIN_CALL_AGREEMENT * np.count_nonzero(both_called)
        )


def _find_shared_names(names: TextArray, other_names: TextArray) -> tuple[IntArray, IntArray]:
    """Return the indices, in each array, of the names that both contain."""
    indices = find_name_indices(names, other_names)
    return np.flatnonzero(indices >= 0), indices[indices >= 0]


def find_name_indices(names: TextArray, known: TextArray) -> IntArray:
    """Return each name's index in `known`, or -1. Case is ignored where that is unambiguous."""
    index_by_name = {name: index for index, name in enumerate(known.tolist())}
    indices = np.array([index_by_name.get(name, -1) for name in names.tolist()], np.int64)
    unused = np.bincount(indices + 1, minlength=len(known) + 1)[1:] == 0
    if (unmatched := indices < 0).any() and unused.any():
        unmatched_names = names[unmatched].tolist()
        unused_names = _index_by_lower_case(known[unused].tolist())
        for lower, name in _index_by_lower_case(unmatched_names).items():
            if lower in unused_names:
                index_by_name[name] = index_by_name[unused_names[lower]]
        indices[unmatched] = [index_by_name.get(name, -1) for name in unmatched_names]
    return indices


def _index_by_lower_case(names: list[str]) -> dict[str, str]:
    """Map lower-case names to the originals, omitting names that differ only in case."""
    unique_names = set(names)
    counts = Counter(name.lower() for name in unique_names)
    return {lower: name for name in unique_names if counts[lower := name.lower()] == 1}


def parse_positions_from_names(names: TextArray) -> tuple[TextArray, FloatArray]:
    """Return the sequence and bp of names like scaffold7_10432, and "" and NaN for others."""
    matches = [POSITION_IN_NAME.fullmatch(name) for name in names.tolist()]
    sequences = to_text_array([match[1] if match else "" for match in matches])
    return sequences, np.array([match[2] if match else np.nan for match in matches], float)


def attach_positions(datasets: Sequence[Dataset]) -> MarkerPositions:
    """Return the first of a map's `datasets`, with the positions of the second if there is one."""
    data, *position_tables = datasets
    assert isinstance(data, MarkerPositions)
    if not position_tables:
        return data
    rows = find_name_indices(data.names, position_tables[0].names)
    if rows.max() < 0:
        raise WorkbenchError(f"{position_tables[0].name} names none of the markers of {data.name}.")
    columns: dict[str, Any] = {
        name: np.append(values, blank)[rows] if len(values) else values
        for name, blank in (("chromosome", ""), ("cm", np.nan), ("bp", np.nan))
        for values in [getattr(position_tables[0], name)]
    }
    return replace(data, **columns)


def get_genotypes(datasets: Sequence[Dataset]) -> Genotypes:
    """Return `attach_positions(datasets)` for a map that has genotypes."""
    data = attach_positions(datasets)
    assert isinstance(data, Genotypes)
    return data


def pack_bits(flags: BoolArray | IntArray) -> IntArray:
    """Pack the last axis of `flags` into 64-bit words."""
    octets = np.packbits(flags, axis=-1, bitorder="little")
    words = np.zeros((*flags.shape[:-1], -(-flags.shape[-1] // 64)), np.uint64)
    words.view(np.uint8)[..., : octets.shape[-1]] = octets
    return words


def unpack_bits(words: IntArray, count: int) -> IntArray:
    octets = np.ascontiguousarray(words).view(np.uint8)
    return np.unpackbits(octets, axis=-1, count=count, bitorder="little")


def count_bits(words: IntArray) -> IntArray:
    """Count the set bits along the last axis."""
    return np.einsum("...w->...", np.bitwise_count(words), dtype=np.int32)


def encode_bitplanes(calls: IntArray) -> IntArray:
    return np.stack([pack_bits(calls & genotype) for genotype in (A, H, B)], axis=1)


def decode_bitplanes(bitplanes: IntArray, individual_count: int) -> IntArray:
    allowed = unpack_bits(bitplanes, individual_count)
    return allowed[:, 0] * A | allowed[:, 1] * H | allowed[:, 2] * B


def count_calls(bitplanes: IntArray) -> IntArray:
    """Return the counts [marker, call]. The column for MISSING is 0."""
    allows_a, allows_h, allows_b = bitplanes.transpose(1, 0, 2)
    counts = np.zeros((len(bitplanes), 8), np.int32)
    counts[:, NOT_B], counts[:, NOT_A] = (
        count_bits(allows_a & allows_h),
        count_bits(allows_b & allows_h),
    )
    counts[:, A] = count_bits(allows_a) - counts[:, NOT_B]
    counts[:, B] = count_bits(allows_b) - counts[:, NOT_A]
    counts[:, H] = count_bits(allows_h) - counts[:, NOT_A] - counts[:, NOT_B]
    return counts
