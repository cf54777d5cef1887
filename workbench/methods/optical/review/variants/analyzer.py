"""The analyzer of an SMAP that was imported without its alignments."""

from collections.abc import Sequence

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import FloatArray, IntArray
from workbench.core.charts import Chart
from workbench.core.errors import WorkbenchError
from workbench.maps.analyzer import GroupScores, MapAnalyzer, Track
from workbench.maps.doubts import Doubt
from workbench.maps.edits import Places
from workbench.maps.model import Map
from workbench.maps.thresholds import ItemLinks, ThresholdProfile
from workbench.methods.optical.variants.list_map import create_variant_list_map
from workbench.methods.optical.variants.records import ImportedVariants, Variant

NO_ALIGNMENTS_MESSAGE = (
    "This SMAP has no alignments. Import it with its XMAP and two CMAP files in one directory."
)


class VariantListAnalyzer(MapAnalyzer):
    reference = None

    def __init__(self, dataset: ImportedVariants) -> None:
        super().__init__()
        self._dataset = dataset
        self._original_map = create_variant_list_map(dataset)

    def get_variants(self, map: Map, job: Job) -> Sequence[Variant]:
        return self._dataset.variants

    def compute_group_scores(self, map: Map, group: int) -> GroupScores:
        rows, contig_id = map.rows(group), self._original_map.groups[group].name
        flanks = (variant.first for variant in self._dataset.variants)
        positions = np.sort([flank.bp for flank in flanks if flank.reference == contig_id])
        track = Track("Variants", "ticks", positions, np.ones(len(positions)))
        unknown = np.full(len(rows), np.nan)
        return GroupScores(0.0, rows, unknown, unknown, (track,))

    def find_doubts(self, map: Map, job: Job) -> list[Doubt]:
        return []

    def score_pairs(self, first_items: IntArray, second_items: IntArray) -> FloatArray:
        return np.zeros((len(first_items), len(second_items)))

    def find_links(self, items: IntArray) -> ItemLinks:
        return ItemLinks(items[:0], items[:0], np.empty(0))

    def explain_pair(self, first_item: int, second_item: int) -> str:
        return NO_ALIGNMENTS_MESSAGE

    def compute_threshold_profile(self, map: Map, job: Job) -> ThresholdProfile:
        raise WorkbenchError(NO_ALIGNMENTS_MESSAGE)

    def rebuild_at_threshold(self, map: Map, threshold: float, job: Job) -> Map:
        raise WorkbenchError(NO_ALIGNMENTS_MESSAGE)

    def build_charts(self, map: Map, job: Job) -> list[Chart]:
        return []

    def find_best_places(self, map: Map, rows: IntArray) -> Places:
        original = self._original_map.placements
        return Places(rows, original.group[rows], original.start[rows], original.end[rows])
