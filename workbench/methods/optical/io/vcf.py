"""Variants as VCF 4.2, with symbolic alleles, and with two breakends for a translocation."""

import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from workbench.core.array_types import FloatArray
from workbench.io.atomic_writes import replace_atomically
from workbench.maps.doubts import Decision
from workbench.maps.model import Map
from workbench.methods.optical.datasets import SiteMaps, get_numeric_ids, get_sequence_names
from workbench.methods.optical.variants import records
from workbench.methods.optical.variants.records import Variant, VariantFlank

TYPES = {
    records.INSERTION: "INS",
    records.DELETION: "DEL",
    records.DUPLICATION: "DUP",
    records.INVERSION: "INV",
    records.GAINED_SITE: "SITE_GAIN",
    records.LOST_SITE: "SITE_LOSS",
}
OTHER_TYPE = "COMPLEX"
GENOTYPES = {records.HOMOZYGOUS: "1/1", records.HETEROZYGOUS: "0/1"}
MAX_QUALITY = 60  # Phred; keeps QUAL finite at a confidence of 1
_INFO = (
    ("SVTYPE", 1, "String", "Type of structural variant"),
    ("END", 1, "Integer", "End position of the variant"),
    ("SVLEN", ".", "Integer", "Change in length; for an inversion, its length"),
    ("IMPRECISE", 0, "Flag", "Placed only as closely as the flanking sites allow"),
    ("CIPOS", 2, "Integer", "Interval around POS that the flanking sites leave"),
    ("CIEND", 2, "Integer", "Interval around END that the flanking sites leave"),
    ("SUBTYPE", 1, "String", "tandem or inverted for a duplication; array in a tandem array"),
    ("MATEID", ".", "String", "ID of the mate breakend"),
    ("OTHERLEN", 1, "Integer", "Change in length on the other allele, if that differs too"),
    ("ACCEPTED", 0, "Flag", "Accepted by the curator"),
)
HEADER = (
    *(f'##INFO=<ID={i},Number={n},Type={t},Description="{d}">' for i, n, t, d in _INFO),
    *(f'##ALT=<ID={code},Description="{kind.capitalize()}">' for kind, code in TYPES.items()),
    f'##ALT=<ID={OTHER_TYPE},Description="Another kind of rearrangement">',
    '##FILTER=<ID=rejected,Description="Rejected by the curator">',
    '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
    '##FORMAT=<ID=AD,Number=R,Type=Integer,Description="Molecules against and for">',
    '##FORMAT=<ID=VAF,Number=A,Type=Float,Description="Variant allele fraction">',
    "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tSAMPLE",
)


def _sanitize_contig_names(reference: SiteMaps) -> dict[str, str]:
    """Return the contig names by map id, without the characters that VCF reserves."""
    ids, original = get_numeric_ids(reference).tolist(), get_sequence_names(reference).tolist()
    names = [re.sub(r"[^0-9A-Za-z!#$%&+./;?@^_|~-]", "_", name).lstrip("#") for name in original]
    return dict(zip(ids, names if len(set(names) - {""}) == len(ids) else ids, strict=True))


def write_vcf(
    path: Path, variants: Sequence[Variant], map: Map, reference: SiteMaps | None
) -> None:
    """Without `reference`, the contigs are named by their ids and have no length."""
    names, lengths, sites = {}, {}, {}
    if reference is not None:
        names = _sanitize_contig_names(reference)
        lengths = dict(zip(names, reference.lengths.tolist(), strict=True))
        sites = {key: reference.get_sites(index) for index, key in enumerate(names)}
    names |= {key: key for key in records.measure_reference_extents(variants) if key not in names}
    order = {key: number for number, key in enumerate(names)}
    rows = sorted(
        (order[key], position, f"{names[key]}\t{position}\t{fields}")
        for number, (variant, decision) in enumerate(
            zip(variants, records.match_decisions(variants, map), strict=True), 1
        )
        for key, position, fields in _format_records(variant, f"sv{number}", decision, names, sites)
    )
    contigs = (
        f"##contig=<ID={name}" + (f",length={math.ceil(lengths[key])}>" if key in lengths else ">")
        for key, name in names.items()
    )
    lines = ["##fileformat=VCFv4.2", "##source=ContigWorkbench", *contigs, *HEADER]
    with replace_atomically(path) as temporary:
        text = "\n".join([*lines, *(row[2] for row in rows), ""])
        temporary.write_text(text, "utf-8", newline="\n")


def _round_position(bp: float) -> int:
    return max(round(bp), 1)


def _format_breakend(anchor: VariantFlank, mate_anchor: VariantFlank, names: dict[str, str]) -> str:
    bracket = "]" if mate_anchor.arm < 0 else "["
    mate = f"{bracket}{names[mate_anchor.reference]}:{_round_position(mate_anchor.bp)}{bracket}"
    return f"{mate}N" if anchor.arm > 0 else f"N{mate}"


def _format_intervals(low: int, high: int) -> str:
    return f";CIPOS={low},{high};CIEND={low},{high}"


def _measure_breakend_interval(
    flank: VariantFlank, sites: dict[str, FloatArray]
) -> tuple[int, int]:
    """The breakpoint lies between the last joined site and the next one of the reference."""
    offsets = sites.get(flank.reference, np.empty(0)) - flank.bp
    before, after = offsets[offsets < -1][-1:].sum(), offsets[offsets > 1][:1].sum()
    return round(before) * (flank.arm >= 0), round(after) * (flank.arm <= 0)


def _format_records(
    variant: Variant, name: str, decision: str, names: dict[str, str], sites: dict[str, FloatArray]
) -> Iterator[tuple[str, int, str]]:
    error_probability = max(1 - variant.confidence, 10 ** (-MAX_QUALITY / 10))
    quality = (
        "." if math.isnan(variant.confidence) else f"{abs(10 * math.log10(error_probability)):.0f}"
    )
    quality_and_filter = f"{quality}\t{'rejected' if decision == Decision.REJECTED else 'PASS'}"
    genotype = "./1" if variant.other_allele else GENOTYPES.get(variant.zygosity, "./1")
    depths = (
        f"{len(variant.opposing)},{len(variant.supporting)}" if len(variant.supporting) else "."
    )
    suffix = ";IMPRECISE" + ";ACCEPTED" * (decision == Decision.ACCEPTED)
    suffix += f";OTHERLEN={variant.other_allele:.0f}" * bool(variant.other_allele)
    suffix += f";SUBTYPE={variant.subtype}" * bool(variant.subtype)
    fraction = "." if math.isnan(variant.allele_fraction) else f"{variant.allele_fraction:.3f}"
    suffix += f"\tGT:AD:VAF\t{genotype}:{depths}:{fraction}"
    if variant.kind == records.TRANSLOCATION and variant.second.bp >= 0:
        ends = variant.first, variant.second
        for (anchor, mate_anchor), (label, mate_label) in zip(
            (ends, ends[::-1]), (("a", "b"), ("b", "a")), strict=True
        ):
            info = f"SVTYPE=BND;END={_round_position(anchor.bp)};SVLEN=0;MATEID={name}{mate_label}"
            info += _format_intervals(*_measure_breakend_interval(anchor, sites))
            breakend = _format_breakend(anchor, mate_anchor, names)
            fields = f"{name}{label}\tN\t{breakend}\t{quality_and_filter}\t{info}{suffix}"
            yield anchor.reference, _round_position(anchor.bp), fields
        return
    code, (start, end) = TYPES.get(variant.kind, OTHER_TYPE), map(_round_position, variant.extent)
    uncertainty = max(
        start - _round_position(min(variant.first.bp, max(variant.second.bp, 0) or math.inf)), 0
    )
    info = f"SVTYPE={code};END={end};SVLEN={variant.change or variant.size:.0f}"
    info += _format_intervals(-uncertainty, uncertainty)
    yield (
        variant.first.reference,
        start,
        f"{name}\tN\t<{code}>\t{quality_and_filter}\t{info}{suffix}",
    )
