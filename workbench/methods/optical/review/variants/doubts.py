"""The variants that enter the review queue."""

from collections.abc import Iterator, Sequence

import numpy as np

from workbench.maps.doubts import Doubt
from workbench.maps.model import Map
from workbench.methods.optical.review.variants.report import describe_variant
from workbench.methods.optical.variants.records import Variant, match_decisions

MIN_VARIANT_CONFIDENCE = 0.99  # a less probable call is listed


def find_variant_doubts(variants: Sequence[Variant], map: Map) -> Iterator[Doubt]:
    """Imported variants are not listed, since there are no molecules to judge them by."""
    for variant, decision in zip(variants, match_decisions(variants, map), strict=True):
        if variant.confidence < MIN_VARIANT_CONFIDENCE and not variant.file_type:
            rows = map.best_rows[np.append(variant.supporting, variant.opposing)]
            doubt = variant.to_doubt(describe_variant(variant), rows)
            if not decision or doubt.key in map.reviews:  # else decided under an earlier key
                yield doubt
