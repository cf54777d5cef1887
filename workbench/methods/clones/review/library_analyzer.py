"""The part of a clone map's analyzer that needs no bands: markers, burials and annotations."""

import numpy as np

from workbench.core.array_types import IntArray, TextArray
from workbench.core.charts import Columns
from workbench.maps.analyzer import JoinDetails, JoinFit, MapAnalyzer
from workbench.maps.join_evidence import find_junction_rows
from workbench.maps.model import Map
from workbench.methods.clones.datasets import Fingerprints
from workbench.methods.clones.layout.burying import UNBURIED, bury_clones
from workbench.methods.clones.review.marker_index import MarkerIndex

MAX_LISTED_MARKERS = 8  # in a tooltip or a sentence


def _format_markers(names: list[str]) -> str:
    return ", ".join(names[:MAX_LISTED_MARKERS]) + " …" * (len(names) > MAX_LISTED_MARKERS)


class LibraryAnalyzer(MapAnalyzer):
    library: Fingerprints
    markers: MarkerIndex

    def find_labelled_items(self, label: str) -> IntArray:
        return self.markers.find_clones(label)

    def find_buried_rows(self, map: Map, group: int) -> IntArray:
        rows = map.rows(group)
        return rows[bury_clones(map, [self.library], group)[map.placements.item[rows]] != UNBURIED]

    def describe_groups(self, map: Map) -> dict[str, TextArray]:
        return self.markers.assign_chromosomes(map)

    def describe_item(self, item: int) -> dict[str, str]:
        library = self.library
        band_count = int(library.offsets[item + 1] - library.offsets[item])
        facts = {
            "Bands": str(band_count) if len(library.bands) else "",
            "Markers": _format_markers(self.markers.list_markers(np.array([item]))),
            "Gel": str(library.gels[item]) if len(library.gels) else "",
        }
        return {name: text for name, text in facts.items() if text}

    def inspect_item(self, item: int) -> dict[str, str]:
        library, lane = self.library, self.library.get_lane_slice(item)
        markers = self.markers.list_markers(np.array([item]))
        facts = self.describe_item(item) | {
            "Markers": ", ".join(self.markers.format_marker(name) for name in markers),
            "Sequencing": library.sequencing.get(str(library.names[item]), ""),
        }
        for channel, name in enumerate(library.channel_names):
            values = library.bands[lane][library.channels[lane] == channel]
            facts[f"Band values {name}".strip()] = " ".join(f"{value:g}" for value in values)
        return facts

    def describe_join(self, map: Map, fit: JoinFit) -> JoinDetails:
        if not len(self.markers.hits.names):
            return JoinDetails()
        above, below = (
            self.markers.list_markers(map.placements.item[rows])
            for rows in find_junction_rows(map, fit.join)
        )
        shared = [self.markers.format_marker(name) for name in above if name in below]
        lines = [f"Markers on both ends: {_format_markers(shared) or 'none'}."]
        chromosomes = self.markers.build_chromosome_table(map)["chromosome"]
        upper, lower = (chromosomes[list(map.groups).index(key)] for key in fit.join[:2])
        if upper or lower:
            lines.append(f"Chromosome: {upper or 'unknown'} above, {lower or 'unknown'} below.")
        return JoinDetails(tuple(lines))

    def build_marker_tables(self, map: Map) -> dict[str, Columns]:
        if not self.library.markers and not len(self.library.hits.clone):
            return {}
        return {
            "Markers": self.markers.build_marker_table(map),
            "Chromosomes of the contigs": self.markers.build_chromosome_table(map),
        }
