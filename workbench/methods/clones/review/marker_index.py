"""The markers of a clone library: the clones that they hit, and the chromosomes that they give."""

import re
from collections import Counter
from functools import cached_property

import numpy as np

from workbench.core.array_types import IntArray, TextArray
from workbench.core.arrays import gather_ragged
from workbench.core.charts import Columns
from workbench.core.datasets import to_text_array
from workbench.maps.model import UNPLACED, Group, Map
from workbench.methods.clones.datasets import CloneMarker, Fingerprints
from workbench.methods.clones.library.merging import IndexedHits

_CHROMOSOME_REMARK = re.compile(r'(?i)chr_remark\s+"chr(\w+)')


class MarkerIndex:
    def __init__(self, library: Fingerprints, hits: IndexedHits) -> None:
        self.library = library
        self.hits = hits

    @cached_property
    def _clones_by_marker(self) -> dict[str, list[int]]:
        hits = self.hits
        clones: dict[str, list[int]] = {name: [] for name in self.library.markers}
        owners = np.arange(len(self.library)).repeat(np.diff(hits.offsets))
        for name, clone in zip(hits.names[hits.marker].tolist(), owners.tolist(), strict=True):
            clones.setdefault(name, []).append(clone)
        return clones

    def find_clones(self, marker: str) -> IntArray:
        return np.array(self._clones_by_marker.get(marker, ()), np.int64)

    def list_markers(self, items: IntArray) -> list[str]:
        """Return the distinct markers that hit any of the clones `items`."""
        entries = gather_ragged(self.hits.offsets, np.asarray(items, np.int64))[1]
        return self.hits.names[np.unique(self.hits.marker[entries])].tolist()

    def get_marker(self, name: str) -> CloneMarker:
        return self.library.markers.get(name, CloneMarker())

    def format_marker(self, name: str) -> str:
        marker = self.get_marker(name)
        position = "" if marker.position is None else f" at {marker.position:g}"
        return f"{name} (chr {marker.chromosome}{position})" if marker.chromosome else name

    def build_marker_table(self, map: Map) -> Columns:
        names, groups = list(self._clones_by_marker), map.placements.group[map.best_rows]
        markers = [self.get_marker(name) for name in names]

        def format_contigs(clones: list[int]) -> str:
            counts = Counter(groups[clones].tolist()).most_common()
            return ", ".join(
                f"{map.groups[key].name} ({count})" for key, count in counts if key != UNPLACED
            )

        hit_lists = self._clones_by_marker.values()
        return {
            "marker": to_text_array(names),
            "type": to_text_array([marker.type for marker in markers]),
            "chromosome": to_text_array([marker.chromosome for marker in markers]),
            "position": np.array([marker.position for marker in markers], np.float64),
            "framework": np.array([marker.framework for marker in markers], bool),
            "clones": np.array([len(clones) for clones in hit_lists], np.int64),
            "contigs": to_text_array([format_contigs(clones) for clones in hit_lists]),
            "remark": to_text_array(["; ".join(marker.remarks) for marker in markers]),
        }

    def build_chromosome_table(self, map: Map) -> Columns:
        """Return one row for each contig, with the chromosome of most of its markers' hits.

        A contig without anchored markers has the chromosome of its FPC remark, if any.
        """
        groups = map.placements.group[map.best_rows]
        votes: dict[int, list[tuple[CloneMarker, int]]] = {key: [] for key in map.groups}
        for name, clones in self._clones_by_marker.items():
            if (marker := self.get_marker(name)).chromosome:
                for key, count in Counter(groups[clones].tolist()).items():
                    votes.get(key, []).append((marker, count))
        records = [_assign_chromosome(map.groups[key], votes[key]) for key in map.groups]
        return {
            "contig": to_text_array([group.name for group in map.groups.values()]),
            "chromosome": to_text_array([record[0] for record in records]),
            "position": np.array([record[1] for record in records], np.float64),
            "for": np.array([record[2] for record in records], np.int64),
            "against": np.array([record[3] for record in records], np.int64),
        }

    def assign_chromosomes(self, map: Map) -> dict[str, TextArray]:
        chromosomes = self.build_chromosome_table(map)["chromosome"]
        return {"chr": chromosomes} if (chromosomes != "").any() else {}


def _assign_chromosome(
    group: Group, votes: list[tuple[CloneMarker, int]]
) -> tuple[str, float, int, int]:
    """Return the chromosome, the median position, and the counts of markers for and against."""
    hit_counts: Counter[str] = Counter()
    for marker, count in votes:
        hit_counts[marker.chromosome] += count
    ranked = hit_counts.most_common(2)
    if not ranked:
        match = _CHROMOSOME_REMARK.search("\n".join(group.details.get("fpc", ())))
        return match[1] if match else "", np.nan, 0, 0
    if len(ranked) == 2 and ranked[0][1] == ranked[1][1]:
        return "", np.nan, 0, len(votes)
    supporting = [marker for marker, _ in votes if marker.chromosome == ranked[0][0]]
    positions = [marker.position for marker in supporting if marker.position is not None]
    position = float(np.median(positions)) if positions else np.nan
    return ranked[0][0], position, len(supporting), len(votes) - len(supporting)
