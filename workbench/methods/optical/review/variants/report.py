"""The sentences and the table that describe variants."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from workbench.core.array_types import FloatArray
from workbench.core.charts import Columns
from workbench.core.datasets import to_text_array
from workbench.core.formatting import format_count
from workbench.maps.model import Map
from workbench.methods.optical.datasets import (
    RegionTrack,
    SiteMaps,
)
from workbench.methods.optical.variants.records import (
    HETEROZYGOUS,
    TRANSLOCATION,
    UNKNOWN,
    Variant,
    match_decisions,
)
from workbench.methods.optical.variants.triage import SequenceNames


def format_size_change(bp: float) -> str:
    return f"{bp / 1000:+,.1f} kb".replace("-", "−") if bp else "reference"


def format_variant_counts(variants: Sequence[Variant]) -> str:
    kinds = Counter(variant.kind for variant in variants).most_common()
    return ", ".join(format_count(count, kind) for kind, count in kinds) or "none"


def describe_variant(variant: Variant) -> str:
    supporting_count, opposing_count = len(variant.supporting), len(variant.opposing)
    size = f" of {variant.size / 1000:,.1f} kb" * bool(variant.size)
    description = f"{variant.file_type or variant.label}{size}"
    fraction = f" Allele fraction {variant.allele_fraction:.2f}." * (variant.allele_fraction >= 0)
    if not supporting_count + opposing_count:
        return f"{description[:1].upper()}{description[1:]}.{fraction}"
    other_allele = (
        format_size_change(variant.other_allele) if variant.other_allele else "the reference"
    )
    zygosity = f"{variant.zygosity} " * (variant.zygosity != UNKNOWN)
    return (
        f"{format_count(supporting_count, 'molecule')} for this {zygosity}{description}, "
        f"and {opposing_count:,} for {other_allele}.{fraction}"
    )


def build_variants_table(variants: Sequence[Variant], map: Map, names: SequenceNames) -> Columns:
    def to_column(values: list[float]) -> FloatArray:
        return np.array(values, np.float64)

    extents = np.reshape([variant.extent for variant in variants], (-1, 2)).round()
    joined = [
        f"{names.get_name(variant.second.reference)}:{variant.second.bp:,.0f}"
        * (variant.kind == TRANSLOCATION)
        for variant in variants
    ]
    return {
        "kind": to_text_array([variant.file_type or variant.kind for variant in variants]),
        "reference": to_text_array(
            [names.get_name(variant.first.reference) for variant in variants]
        ),
        "start": extents[:, 0],
        "size_kb": to_column([round(variant.size / 1000, 1) or np.nan for variant in variants]),
        "for": np.array([len(variant.supporting) for variant in variants], np.int64),
        "against": np.array([len(variant.opposing) for variant in variants], np.int64),
        "decision": to_text_array(match_decisions(variants, map)),
        "zygosity": to_text_array([variant.zygosity for variant in variants]),
        "other_allele": to_text_array(
            [
                format_size_change(variant.other_allele) * (variant.zygosity == HETEROZYGOUS)
                for variant in variants
            ]
        ),
        "confidence": to_column([variant.confidence for variant in variants]).round(4),
        "end": extents[:, 1],
        "joined_to": to_text_array(joined),
        "contig": to_text_array([variant.contig for variant in variants]),
        "VAF": to_column([variant.allele_fraction for variant in variants]).round(3),
        "subtype": to_text_array([variant.subtype for variant in variants]),
    }


def format_variant_note(variants: Sequence[Variant]) -> str:
    return f"Variants: {format_variant_counts(variants)}."


def format_track_notes(tracks: Sequence[RegionTrack], reference: SiteMaps) -> list[str]:
    names = SequenceNames(reference)
    return [
        f"No sequence of the track {track.name} is in the reference, so it marks no variant."
        for track in tracks
        if not any(map(names.find_id, np.unique(track.sequences).tolist()))
    ]
