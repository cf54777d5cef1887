"""The datasets of the optical method: ordered site positions along molecules or references."""

import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from workbench.core.array_types import AnyArray, BoolArray, FloatArray, IntArray, TextArray
from workbench.core.arrays import compute_n50, compute_offsets, concatenate_ranges
from workbench.core.datasets import Dataset, create_empty_text_array, generate_id, to_text_array
from workbench.methods.optical.preprocessing.naming import (
    assign_unique_names,
    group_by_run,
    is_same_run,
)

MAX_SITE_COUNT = 1_000_000_000  # in one dataset
MAX_MAP_BP = 1e11  # longer than any chromosome
MAX_MOLECULE_N50_BP = 1e6  # instruments reach about 0.5 Mb


def _create_empty_column() -> FloatArray:
    return np.empty(0, np.float32)


@dataclass(frozen=True, eq=False, kw_only=True)
class SiteMaps(Dataset):
    """Map i has the ascending sites positions[offsets[i]:offsets[i + 1]]; its ends are not sites.

    An optional column is either empty or complete.
    """

    map_columns: ClassVar[tuple[str, ...]] = ("names", "lengths")
    site_columns: ClassVar[tuple[str, ...]] = ("positions",)

    offsets: IntArray  # int64
    positions: FloatArray  # float64, bp
    lengths: FloatArray  # float64, bp
    enzyme: str = ""  # a name or a motif; empty if the file gives none

    @classmethod
    def from_sites(cls, sites: Sequence[ArrayLike], lengths: ArrayLike, **fields: Any) -> Self:
        """Create maps from their site positions, named 1, 2, ... unless `names` is given."""
        fields.setdefault("name", "maps")
        fields["names"] = to_text_array(fields.get("names", np.arange(1, len(sites) + 1)))
        return cls(
            offsets=compute_offsets([np.size(map_sites) for map_sites in sites]),
            positions=np.concatenate([np.empty(0), *sites]),
            lengths=np.asarray(lengths, np.float64),
            **fields,
        )

    @property
    def site_counts(self) -> IntArray:
        return np.diff(self.offsets)

    @property
    def map_indices(self) -> IntArray:
        """The index of the map that contains each site."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.site_counts)

    @property
    def origins(self) -> FloatArray:
        """The start of each map when all are concatenated on one axis, 1 bp apart."""
        return np.cumsum(self.lengths + 1) - (self.lengths + 1)

    @property
    def is_consensus(self) -> bool:
        """Whether each map stands for many molecules, so that it alone can show a variant."""
        return False

    def get_sites(self, index: int) -> FloatArray:
        return self.positions[self.offsets[index] : self.offsets[index + 1]]

    def compute_intervals(self) -> FloatArray:
        """Return the distances in bp between adjacent sites, for all maps."""
        return np.diff(self.positions)[np.diff(self.map_indices) == 0]

    def replace(self, **changes: Any) -> Self:
        return dataclasses.replace(self, id=generate_id(), **changes)

    def select_maps(self, indices: ArrayLike) -> Self:
        map_indices = np.asarray(indices, np.int64)
        counts = self.site_counts[map_indices]
        site_indices = concatenate_ranges(self.offsets[map_indices], counts)
        columns = self._select_columns(self.map_columns, map_indices) | self._select_columns(
            self.site_columns, site_indices
        )
        return self.replace(offsets=compute_offsets(counts), **columns)

    def select_sites(self, mask: BoolArray) -> Self:
        """Return all maps, keeping only the sites that `mask` selects."""
        columns = self._select_columns(self.site_columns, mask)
        return self.replace(offsets=compute_offsets(mask)[self.offsets], **columns)

    def strip_metadata(self) -> "SiteMaps":
        """Return the maps without their optional columns."""
        return SiteMaps(
            **{column.name: getattr(self, column.name) for column in dataclasses.fields(SiteMaps)}
        )

    def _select_columns(
        self, names: tuple[str, ...], selection: IntArray | BoolArray
    ) -> dict[str, AnyArray]:
        columns = {name: getattr(self, name) for name in names}
        return {name: values[selection] for name, values in columns.items() if len(values)}

    def has_same_items(self, previous: Self) -> bool:
        """Compare lengths as well as names, because every run numbers its molecules from 1."""
        runs, previous_runs = (
            group_by_run(maps.names, maps.lengths).values() for maps in (self, previous)
        )
        return any(is_same_run(run, previous_run) for run in runs for previous_run in previous_runs)

    def get_import_hints(self) -> dict[str, Any]:
        return {"enzyme": self.enzyme} if self.enzyme else {}

    def summary(self) -> str:
        total_mb = self.lengths.sum() / 1e6
        return f"{super().summary()}, {total_mb:,.1f} Mb, {len(self.positions):,} sites"


@dataclass(frozen=True, eq=False, kw_only=True)
class Molecules(SiteMaps):
    kind = "optical.molecules"
    noun = "molecules"
    map_columns = (*SiteMaps.map_columns, "snr", "intensity")
    site_columns = (*SiteMaps.site_columns, "label_snr", "label_intensity")

    snr: FloatArray = field(default_factory=_create_empty_column)  # of the backbone
    intensity: FloatArray = field(default_factory=_create_empty_column)
    label_snr: FloatArray = field(default_factory=_create_empty_column)
    label_intensity: FloatArray = field(default_factory=_create_empty_column)


@dataclass(frozen=True, eq=False, kw_only=True)
class ReferenceMaps(SiteMaps):
    """In-silico digests and consensus maps."""

    kind = "optical.references"
    noun = "reference or consensus maps"
    map_columns = (*SiteMaps.map_columns, "titles", "circular")
    site_columns = (*SiteMaps.site_columns, "spread", "coverage", "occurrence")

    titles: TextArray = field(default_factory=create_empty_text_array)  # sequence names, from a key
    circular: BoolArray = field(default_factory=lambda: np.empty(0, bool))
    # Standard deviation of the site's position, bp.
    spread: FloatArray = field(default_factory=_create_empty_column)
    # Molecules that span the site.
    coverage: FloatArray = field(default_factory=_create_empty_column)
    # Molecules in which the site is detected.
    occurrence: FloatArray = field(default_factory=_create_empty_column)
    # Runs of unknown sequence, as rows of (map, start, end).
    gaps: IntArray = field(default_factory=lambda: np.empty((0, 3), np.int64))

    @property
    def is_consensus(self) -> bool:
        """A CMAP may also hold single molecules, which have a coverage of 1 and are shorter."""
        has_depth = len(self.coverage) and np.median(self.coverage) > 1
        return bool(has_depth or compute_n50(self.lengths) > MAX_MOLECULE_N50_BP)

    def select_maps(self, indices: ArrayLike) -> Self:
        map_indices = np.asarray(indices, np.int64)
        first, stop = (
            np.searchsorted(self.gaps[:, 0], map_indices, side) for side in ("left", "right")
        )
        gaps = self.gaps[concatenate_ranges(first, stop - first)]
        gaps[:, 0] = np.repeat(np.arange(len(map_indices)), stop - first)
        return super().select_maps(map_indices).replace(gaps=gaps)


@dataclass(frozen=True, eq=False, kw_only=True)
class RegionTrack(Dataset):
    """Annotated ranges of a reference, such as genes, in 0-based half-open bp."""

    kind = "optical.regions"
    noun = "annotated regions"

    sequences: TextArray
    starts: FloatArray
    ends: FloatArray
    labels: TextArray  # may be empty, and need not be unique


def split_site_maps(
    datasets: Sequence[Dataset], molecule_set_count: int
) -> tuple[list[SiteMaps], list[SiteMaps]]:
    """Return a map's molecule sets and its references, without its tracks and controls."""
    site_maps = [dataset for dataset in datasets if isinstance(dataset, SiteMaps)]
    return site_maps[:molecule_set_count], site_maps[molecule_set_count:]


def get_circular_flags(maps: SiteMaps) -> BoolArray:
    flags = to_reference(maps).circular
    return flags if len(flags) else np.zeros(len(maps), bool)


def get_sequence_names(maps: SiteMaps) -> TextArray:
    return maps.titles if isinstance(maps, ReferenceMaps) and len(maps.titles) else maps.names


def get_numeric_ids(maps: SiteMaps) -> TextArray:
    """Return the maps' names if all are positive integers, otherwise 1, 2, ..."""
    if all(re.fullmatch(r"[1-9][0-9]{0,17}", name) for name in maps.names.tolist()):
        return maps.names
    return to_text_array(np.arange(1, len(maps) + 1))


def format_contig_title(name: str) -> str:
    """Return `name` for use in a sentence, with "contig" before a numeric one."""
    return f"contig {name}" if name.isdigit() else name


def to_reference(maps: SiteMaps) -> ReferenceMaps:
    return maps if isinstance(maps, ReferenceMaps) else ReferenceMaps(**vars(maps.strip_metadata()))


def to_molecules(maps: SiteMaps) -> Molecules:
    return maps if isinstance(maps, Molecules) else Molecules(**vars(maps.strip_metadata()))


def compute_fragment_bounds(maps: SiteMaps) -> tuple[IntArray, FloatArray, FloatArray]:
    """Return the map index, start and end of every fragment; n sites give n + 1 fragments."""
    return (
        np.repeat(np.arange(len(maps)), maps.site_counts + 1),
        np.insert(maps.positions, maps.offsets[:-1], 0),
        np.insert(maps.positions, maps.offsets[1:], maps.lengths),
    )


def compute_fragment_sizes(maps: SiteMaps) -> FloatArray:
    _, starts, ends = compute_fragment_bounds(maps)
    return ends - starts


def convert_fragments_to_sites(sizes: FloatArray, counts: IntArray) -> dict[str, Any]:
    """Return the offsets, positions and lengths of maps with `counts` (at least 1) fragments."""
    bounds, ends = compute_offsets(counts), np.cumsum(sizes, dtype=np.float64)
    ends -= np.repeat(np.append(0, ends)[bounds[:-1]], counts)
    last = bounds[1:] - 1
    return {
        "offsets": compute_offsets(counts - 1),
        "positions": np.delete(ends, last),
        "lengths": ends[last],
    }


def concatenate_maps(parts: Sequence[SiteMaps]) -> SiteMaps:
    """Concatenate `parts`. A part whose names collide with earlier ones gets a suffix."""
    if len(parts) == 1:
        return parts[0]
    if len({type(part) for part in parts}) > 1:
        parts = [to_molecules(part.strip_metadata()) for part in parts]
    first, non_empty = parts[0], [part for part in parts if len(part)] or parts[:1]
    columns = {}
    for name in (*first.map_columns, *first.site_columns):
        arrays = [getattr(part, name) for part in non_empty]
        sizes = [len(part if name in first.map_columns else part.positions) for part in non_empty]
        is_complete = [len(array) for array in arrays] == sizes
        columns[name] = np.concatenate(arrays) if is_complete else arrays[0][:0]
    if len(set(columns["names"].tolist())) < len(columns["names"]):
        columns["names"] = assign_unique_names([(part.names, part.lengths) for part in parts])
    if isinstance(first, ReferenceMaps):
        starts = compute_offsets([len(part) for part in parts])
        gaps = [
            to_reference(part).gaps + np.array([starts[index], 0, 0])
            for index, part in enumerate(parts)
        ]
        columns["gaps"] = np.concatenate(gaps)
    return first.replace(
        offsets=compute_offsets(np.concatenate([part.site_counts for part in parts])),
        sources=tuple(dict.fromkeys(source for part in parts for source in part.sources)),
        **columns,
    )
