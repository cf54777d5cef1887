"""The rows of the Variants view: one sample's variants, annotated and filtered."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from workbench.core.array_types import BoolArray
from workbench.core.charts import Columns
from workbench.core.datasets import to_text_array
from workbench.maps.model import Map
from workbench.methods.optical.datasets import RegionTrack, SiteMaps
from workbench.methods.optical.review.variants.report import build_variants_table
from workbench.methods.optical.variants.records import Variant
from workbench.methods.optical.variants.triage import (
    SequenceNames,
    VariantFilter,
    build_triage_columns,
)

ANY_REGION, ANY_SAMPLE, NO_OTHER_SAMPLE = "In any region", "In any sample", "In no other sample"
_LEADING_COLUMNS = "kind", "reference", "start", "size_kb", "VAF", "confidence"
_MOLECULE_COLUMNS = "for", "against", "other_allele"


class VariantListing(NamedTuple):
    variants: list[Variant]
    table: Columns
    total_count: int  # before filtering


class AnnotatedVariants:
    """`region_masks` and `sample_masks` are the choices of two filters, by their text."""

    def __init__(
        self,
        variants: Sequence[Variant],
        map: Map,
        reference: SiteMaps | None,
        tracks: Sequence[RegionTrack],
        controls: Mapping[str, Sequence[Variant]],
    ) -> None:
        self.variants = variants
        self.names = SequenceNames(reference)
        self.labels = sorted({variant.label for variant in variants})
        regions, samples = build_triage_columns(variants, tracks, controls, self.names)
        table = dict(build_variants_table(variants, map, self.names))
        table["kind"] = to_text_array([variant.file_type or variant.label for variant in variants])
        hidden = ["subtype", *(() if table["for"].any() else _MOLECULE_COLUMNS)]
        leading = {name: table[name] for name in _LEADING_COLUMNS}
        self._table = leading | regions | samples | table
        for name in hidden:
            del self._table[name]
        everything = np.ones(len(variants), bool)
        self.region_masks = {ANY_REGION: everything} | _create_masks(regions)
        self.sample_masks = {ANY_SAMPLE: everything} | _create_masks(samples)
        if len(samples) > 1:
            is_absent = [column == "" for column in samples.values()]
            self.sample_masks[NO_OTHER_SAMPLE] = np.all(is_absent, axis=0)

    def build_listing(self, limits: VariantFilter, region: str, sample: str) -> VariantListing:
        mask = limits.compute_mask(self.variants, self.names)
        mask &= self.region_masks.get(region, True) & self.sample_masks.get(sample, True)
        return VariantListing(
            [self.variants[index] for index in np.flatnonzero(mask).tolist()],
            {name: column[mask] for name, column in self._table.items()},
            len(mask),
        )


def _create_masks(columns: Columns) -> dict[str, BoolArray]:
    masks = {}
    for heading, column in columns.items():
        masks[heading[:1].upper() + heading[1:]] = column != ""
        masks[f"Not {heading}"] = column == ""
    return masks
