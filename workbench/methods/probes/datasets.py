"""The dataset of the probe method: the call of each probe on each clone."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from workbench.core.array_types import BoolArray, FloatArray, IntArray, TextArray
from workbench.core.arrays import compute_offsets, gather_ragged, sample_shared_indices
from workbench.core.datasets import Dataset

NEGATIVE, HIT, UNTESTED = 0, 1, 2
MAX_CLONES, MAX_PROBES, MAX_CELLS = 1_000_000, 200_000, 250_000_000
MAX_SAMPLE_SIZE = 1000  # clones compared between two datasets
MIN_HIT_AGREEMENT = 0.3  # above chance: about 0 for unrelated libraries, 1 for a copy


class SparseCalls(NamedTuple):
    """The non-negative cells in CSR layout: those of clone i are offsets[i]:offsets[i + 1]."""

    offsets: IntArray  # int64
    probe: IntArray  # int32, ascending within a clone
    call: IntArray  # int8: HIT or UNTESTED

    @classmethod
    def from_sorted_cells(
        cls, clone: IntArray, probe: IntArray, call: IntArray, clone_count: int
    ) -> "SparseCalls":
        """Build the table from cells that are sorted by clone, then by probe."""
        offsets = compute_offsets(np.bincount(clone, minlength=clone_count))
        return cls(offsets, probe.astype(np.int32), call.astype(np.int8))

    @classmethod
    def from_matrix(cls, matrix: IntArray | BoolArray) -> "SparseCalls":
        filled = matrix != NEGATIVE
        columns = np.broadcast_to(np.arange(matrix.shape[1], dtype=np.int32), matrix.shape)
        offsets = compute_offsets(np.count_nonzero(filled, axis=1))
        return cls(offsets, columns[filled], matrix[filled].astype(np.int8))

    @property
    def clone_count(self) -> int:
        return len(self.offsets) - 1

    @property
    def clone(self) -> IntArray:
        return np.repeat(np.arange(self.clone_count, dtype=np.int32), np.diff(self.offsets))

    def select_cells(self, mask: BoolArray) -> "SparseCalls":
        """Return a table in which the cells outside `mask` are negative."""
        cells = np.flatnonzero(mask)
        return SparseCalls(
            np.searchsorted(cells, self.offsets), self.probe[cells], self.call[cells]
        )

    def select_clones(self, clones: IntArray) -> "SparseCalls":
        offsets, cells = gather_ragged(self.offsets, clones)
        return SparseCalls(offsets, self.probe[cells], self.call[cells])

    def to_transposed(self, probe_count: int) -> "SparseCalls":
        order = np.argsort(self.probe, kind="stable")
        return SparseCalls.from_sorted_cells(
            self.probe[order], self.clone[order], self.call[order], probe_count
        )

    def to_matrix(self, probe_count: int) -> IntArray:
        matrix = np.zeros((self.clone_count, probe_count), np.int8)
        matrix[self.clone, self.probe] = self.call
        return matrix

    def count_by_clone(self, call: int) -> IntArray:
        return np.diff(np.searchsorted(np.flatnonzero(self.call == call), self.offsets))

    def count_by_probe(self, call: int, probe_count: int) -> IntArray:
        return np.bincount(self.probe[self.call == call], minlength=probe_count)


@dataclass(frozen=True, eq=False, kw_only=True)
class Hybridizations(Dataset):
    """`names` are the clones; `offsets`, `probe` and `call` are the columns of `SparseCalls`."""

    kind = "probes.hybridizations"
    noun = "hybridization fingerprints"

    probes: TextArray  # probe names
    offsets: IntArray
    probe: IntArray
    call: IntArray
    # Only for a file of intensities: the threshold above which a signal is a hit, and the
    # histogram.
    signal_threshold: float | None = None
    signal_edges: FloatArray = field(default_factory=lambda: np.empty(0))
    signal_counts: IntArray = field(default_factory=lambda: np.empty(0, np.int64))

    @classmethod
    def from_calls(cls, calls: SparseCalls, **fields: Any) -> "Hybridizations":
        return cls(**calls._asdict(), **fields)

    @property
    def calls(self) -> SparseCalls:
        return SparseCalls(self.offsets, self.probe, self.call)

    def has_same_items(self, earlier: Self) -> bool:
        """Well names recur in unrelated libraries, so the hits must agree more than by chance."""
        if not super().has_same_items(earlier):
            return False
        clones = sample_shared_indices(self.names, earlier.names, MAX_SAMPLE_SIZE)
        probes = sample_shared_indices(self.probes, earlier.probes, len(self.probes) + 1)
        hits, earlier_hits = (
            dataset.calls.select_clones(rows).to_matrix(len(dataset.probes))[:, columns] == HIT
            for dataset, rows, columns in zip((self, earlier), clones, probes, strict=True)
        )
        chance_count = hits.sum(axis=0) @ earlier_hits.sum(axis=0) / len(hits)
        max_count = min(hits.sum(), earlier_hits.sum())
        excess_count = np.count_nonzero(hits & earlier_hits) - chance_count
        return bool(excess_count > MIN_HIT_AGREEMENT * (max_count - chance_count))

    def summary(self) -> str:
        hits = np.count_nonzero(self.call == HIT)
        untested = f" and {len(self.call) - hits:,} untested cells" * bool(hits < len(self.call))
        return f"{len(self):,} clones by {len(self.probes):,} probes, with {hits:,} hits{untested}"
