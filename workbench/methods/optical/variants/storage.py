"""The stored form of a list of variants: one array for each field."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from workbench.core.arrays import compute_offsets
from workbench.core.datasets import to_text_array
from workbench.methods.optical.variants import records
from workbench.methods.optical.variants.records import Variant, VariantFlank
from workbench.serialization.converters import Tree
from workbench.serialization.schema import Codec, create_identifier_codec, validate_keys
from workbench.serialization.shapes import are_finite, require_all

_ZYGOSITIES = {
    "homozygous": records.HOMOZYGOUS,
    "heterozygous": records.HETEROZYGOUS,
    "unknown": records.UNKNOWN,
}
_IDENTIFIER_CODECS = {
    "kind": create_identifier_codec("variant type", records.VARIANT_TYPES),
    "zygosity": create_identifier_codec("zygosity", _ZYGOSITIES),
}
_FLANKS, _MOLECULE_LISTS = ("first", "second"), ("supporting", "opposing")
_FIELD_TYPES = {
    **dict.fromkeys(("kind", "zygosity", "contig", "file_type", "subtype"), str),
    **dict.fromkeys(("size", "confidence", "other_allele", "allele_fraction"), float),
}
_FLANK_FIELD_TYPES = {
    "reference": str,
    "bp": float,
    "site": int,
    "contig_bp": float,
    "contig_site": int,
    "entry": int,
    "arm": int,
}


def _encode_columns(rows: Sequence[object], field_types: dict[str, type]) -> Tree:
    columns = {}
    for name, field_type in field_types.items():
        values = [getattr(row, name) for row in rows]
        if codec := _IDENTIFIER_CODECS.get(name):
            values = list(map(codec.encode, values))
        columns[name] = to_text_array(values) if field_type is str else np.array(values, field_type)
    return columns


def _decode_columns(tree: Tree, field_types: dict[str, type], count: int) -> dict[str, list]:
    columns = {}
    for name, field_type in field_types.items():
        require_all(np.shape(tree[name]) == (count,), f"variants/{name}")
        decode = _IDENTIFIER_CODECS[name].decode if name in _IDENTIFIER_CODECS else field_type
        columns[name] = list(map(decode, np.asarray(tree[name]).tolist()))
    return columns


def _encode_variants(variants: Sequence[Variant] | None) -> Tree | None:
    if variants is None:
        return None
    tree = _encode_columns(variants, _FIELD_TYPES)
    for name in _FLANKS:
        flanks = [getattr(variant, name) for variant in variants]
        tree[name] = _encode_columns(flanks, _FLANK_FIELD_TYPES)
    for name in _MOLECULE_LISTS:
        lists = [getattr(variant, name) for variant in variants]
        tree[name] = {
            "counts": np.array([len(indices) for indices in lists], np.int64),
            "molecules": np.concatenate([np.arange(0), *lists]),
        }
    return tree


def _decode_variants(tree: Tree | None) -> tuple[Variant, ...] | None:
    if tree is None:
        return None
    validate_keys("optical.variant", tree, [field.name for field in dataclasses.fields(Variant)])
    count = len(tree["kind"])
    columns = _decode_columns(tree, _FIELD_TYPES, count)
    require_all(are_finite(np.array(columns["size"])), "variants/size")
    for name in _FLANKS:
        validate_keys("optical.variant_flank", tree[name], _FLANK_FIELD_TYPES)
        flank_columns = _decode_columns(tree[name], _FLANK_FIELD_TYPES, count)
        require_all(are_finite(np.array(flank_columns["bp"])), f"variants/{name}")
        columns[name] = list(map(VariantFlank, *flank_columns.values()))
    for name in _MOLECULE_LISTS:
        validate_keys("optical.variant_molecules", tree[name], ("counts", "molecules"))
        counts, molecules = (np.asarray(tree[name][key], int) for key in ("counts", "molecules"))
        is_complete = counts.shape == (count,) and molecules.shape == (counts.sum(),)
        require_all(is_complete and (counts >= 0).all(), f"variants/{name}")
        bounds = compute_offsets(counts).tolist()
        columns[name] = [molecules[bounds[row] : bounds[row + 1]] for row in range(count)]
    return tuple(map(Variant, *(columns[field.name] for field in dataclasses.fields(Variant))))


VARIANTS_CODEC = Codec(_encode_variants, _decode_variants)
