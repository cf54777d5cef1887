"""The datasets of the clone method: fingerprints, and annotations of the clones."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from workbench.core.array_types import FloatArray, IntArray, TextArray
from workbench.core.datasets import Dataset, create_empty_text_array
from workbench.core.formatting import format_count
from workbench.maps.references import ReferencePositions
from workbench.methods.clones.library.identity import have_matching_bands

MAX_REFERENCE_BP = 1e10  # longer than any chromosome
MAX_CLONES = 2_000_000
MAX_BANDS = 2_000  # in one clone, over all its channels
MAX_CHANNELS = 16  # dyes or digests
VECTOR, REPEAT = 1, 2  # kinds of band that say little about overlap


@dataclass(frozen=True, eq=False)
class CloneMarkerHits:
    """One entry for each hit of a marker on a clone."""

    clone: TextArray = field(default_factory=create_empty_text_array)  # names
    marker: TextArray = field(default_factory=create_empty_text_array)


@dataclass(frozen=True, eq=False)
class CloneEndPositions:
    """One entry for each clone end that has a position on a reference."""

    clone: TextArray = field(default_factory=create_empty_text_array)  # names, maybe with a suffix
    chromosome: TextArray = field(default_factory=create_empty_text_array)
    bp: FloatArray = field(default_factory=lambda: np.empty(0))


@dataclass(frozen=True)
class CloneMarker:
    type: str = "STS"
    chromosome: str = ""
    position: float | None = None
    framework: bool = False
    remarks: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class CloneAnnotations(Dataset):
    """Marker hits, framework and end positions, and remarks. `names` are the clones named."""

    kind = "clones.annotations"
    noun = "clones with markers or remarks"

    hits: CloneMarkerHits = field(default_factory=CloneMarkerHits)
    markers: dict[str, CloneMarker] = field(default_factory=dict)
    remarks: dict[str, str] = field(default_factory=dict)  # by clone; one remark per line
    end_positions: CloneEndPositions = field(default_factory=CloneEndPositions)

    @property
    def methods(self) -> tuple[str, ...]:
        return ("clones", "probes") if len(self.hits.clone) else ("clones",)

    def has_same_items(self, earlier: Self) -> bool:
        """Well names recur in unrelated libraries, so most hits and remarks must agree too."""
        current_pairs, earlier_pairs = self._collect_pairs(), earlier._collect_pairs()
        shared_count = len(current_pairs & earlier_pairs)
        return 2 * shared_count > min(len(current_pairs), len(earlier_pairs))

    def _collect_pairs(self) -> set[tuple[str, str]]:
        hits = zip(self.hits.clone.tolist(), self.hits.marker.tolist(), strict=True)
        return {*hits, *self.remarks.items()}


@dataclass(frozen=True, eq=False, kw_only=True)
class Fingerprints(CloneAnnotations):
    """Clone i has bands[offsets[i]:offsets[i + 1]], sorted by channel and then by value.

    Values are in the file's own unit. Bands of different channels (dyes, digests) never match.
    """

    kind = "clones.fingerprints"
    noun = "clone fingerprints"

    offsets: IntArray  # int64
    bands: FloatArray  # float32
    channels: IntArray  # uint8 for each band: an index into `channel_names`
    channel_names: tuple[str, ...] = ("",)
    # Per clone, if the file has them.
    gels: TextArray = field(default_factory=create_empty_text_array)
    insert_kb: float | None = None  # mean insert size, if the file has it
    tolerance: float | None = None  # FPC's settings, if the file has them
    gel_length: float | None = None
    buried_in: dict[str, str] = field(default_factory=dict)  # clone -> parent, as in the file
    sequencing: dict[str, str] = field(default_factory=dict)  # clone -> status, such as FINISHED
    source_details: dict[str, Any] = field(default_factory=dict)  # what a round trip needs

    @property
    def methods(self) -> tuple[str, ...]:
        return tuple(name for name in super().methods if name != "clones" or len(self.bands))

    def has_same_items(self, earlier: Self) -> bool:
        """Compare the bands; without any, the hits and remarks; without those, only the names."""
        if not Dataset.has_same_items(self, earlier):
            return False
        if len(self.bands) and len(earlier.bands):
            return have_matching_bands(self, earlier)
        has_pairs = self._collect_pairs() and earlier._collect_pairs()
        return not has_pairs or super().has_same_items(earlier)

    def summary(self) -> str:
        clones = super().summary() if len(self.bands) else f"{len(self):,} clones without bands"
        hits = len(self.hits.clone)
        return f"{clones}, with {format_count(hits, 'marker hit')}" if hits else clones

    @property
    def band_counts(self) -> IntArray:
        return np.diff(self.offsets)

    def get_lane_slice(self, clone: int) -> slice:
        return slice(self.offsets[clone], self.offsets[clone + 1])


@dataclass(frozen=True, eq=False, kw_only=True)
class CloneReference(ReferencePositions):
    kind = "clones.reference"
    noun = "reference positions"
