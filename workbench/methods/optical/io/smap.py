"""SMAP 0.4 to 0.9: Bionano's structural variants, which refer to an XMAP and its two CMAPs."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from workbench.core.array_types import IntArray
from workbench.core.datasets import to_text_array
from workbench.core.errors import InputError
from workbench.io.column_checks import require_all, require_unique_names
from workbench.io.paths import describe_sources, get_stem
from workbench.io.text import read_head
from workbench.methods.optical.io import lines
from workbench.methods.optical.io.bionano import parse_column_names, parse_header_value
from workbench.methods.optical.io.cmap import write_rows
from workbench.methods.optical.io.xmap import get_sidecar_path
from workbench.methods.optical.variants import records
from workbench.methods.optical.variants.records import (
    ABSENT,
    ImportedVariants,
    Variant,
    VariantFlank,
)

COLUMNS = (
    *("SmapEntryID", "QryContigID", "RefcontigID1", "RefcontigID2", "QryStartPos", "QryEndPos"),
    *("RefStartPos", "RefEndPos", "Confidence", "Type", "XmapID1", "XmapID2", "LinkID"),
    *("QryStartIdx", "QryEndIdx", "RefStartIdx", "RefEndIdx"),
)
EXTRA_COLUMNS = ("Zygosity", "Genotype", "GenotypeGroup", "SVsize", "SVfreq", "Orientation", "VAF")
TYPES = "int int int int float float float float float string int int int int int int int"
EXTRA_TYPES = "string int int float float string float"
SAME_SIZE_TOLERANCE = 0.05  # relative; between two maps' calls of one allele
BREAKPOINT_COLUMNS = (
    ("RefcontigID1", "RefStartPos", "RefStartIdx", "QryStartPos", "QryStartIdx", "XmapID1"),
    ("RefcontigID2", "RefEndPos", "RefEndIdx", "QryEndPos", "QryEndIdx", "XmapID2"),
)
_KINDS = {
    "insertion": records.INSERTION,
    "deletion": records.DELETION,
    "duplication": records.DUPLICATION,
    "inversion": records.INVERSION,
    "trans": records.TRANSLOCATION,
    "site_gain": records.GAINED_SITE,
    "site_loss": records.LOST_SITE,
}
_DUPLICATION_SUBTYPES = {"duplication": records.TANDEM, "duplication_inverted": records.INVERTED}


def find_referenced_xmap(path: Path) -> Path | None:
    """Return the XMAP beside `path`. Only the file name of the header's path is portable."""
    file_name = re.split(r"[\\/]", parse_header_value(read_head(path), "Xmap Entries From"))[-1]
    candidates = (
        path.with_name(name) for name in (file_name, f"{get_stem(path)}.xmap") if name.strip(".")
    )
    return next((candidate for candidate in candidates if candidate.is_file()), None)


def read_smap(path: Path) -> ImportedVariants:
    column_order = parse_column_names(read_head(path))
    if not {name.lower() for name in COLUMNS[:10]} <= set(column_order):
        column_order = [name.lower() for name in COLUMNS]
    rows = lines.read_table_rows(path)
    if not len(rows):
        return ImportedVariants(**describe_sources(path), names=to_text_array([]), variants=())
    line_numbers = rows["line"].to_numpy()
    min_columns = min(len(column_order), len(COLUMNS))
    is_complete = (rows["cells"].list.len() >= min_columns).to_numpy()
    require_all(path, is_complete, line_numbers, f"the line has fewer than {min_columns} columns")

    def get_cells(name: str) -> pl.Series:
        if name.lower() not in column_order:
            return pl.Series([str(ABSENT)] * len(rows))
        cells = rows["cells"].list.get(column_order.index(name.lower()), null_on_oob=True)
        return cells.fill_null(str(ABSENT)).str.replace(r"(?i)^(NA|nan)$", str(ABSENT))

    table: dict[str, list] = {
        name: get_cells(name).str.to_lowercase().to_list()
        for name in ("Type", "Zygosity", "Orientation")
    }
    for name in {*COLUMNS, "SVsize", "VAF"} - {"Type"}:
        table[name] = lines.parse_finite_numbers(get_cells(name), line_numbers, name, path).tolist()
    require_unique_names(path, get_cells("SmapEntryID").to_list(), line_numbers, "entry")
    for row in np.flatnonzero(np.array(table["RefStartPos"]) < 0)[:1]:
        raise InputError(path, "RefStartPos is missing", int(line_numbers[row]))
    entries = {
        entry: _parse_variant(dict(zip(table, values, strict=True)))
        for entry, *values in zip(table["SmapEntryID"], *table.values(), strict=True)
    }
    links = dict(zip(table["SmapEntryID"], table["LinkID"], strict=True))
    entries = _drop_repeated_calls(_join_linked_inversions(entries, links))
    names = to_text_array([f"{entry:.15g}" for entry in entries])
    return ImportedVariants(**describe_sources(path), names=names, variants=tuple(entries.values()))


def _join_linked_inversions(
    entries: dict[float, Variant], links: dict[float, float]
) -> dict[float, Variant]:
    """Replace each two inversion rows that name each other in LinkID by one variant."""
    joined = dict(entries)
    for entry, link in links.items():
        if entry < link and links.get(link) == entry:
            pair = entries[entry], entries[link]
            if pair[0].kind == pair[1].kind == records.INVERSION:
                joined[entry] = _join_inversion_rows(*sorted(pair, key=_is_partial))
                del joined[link]
    return joined


def _is_partial(variant: Variant) -> bool:
    return variant.second.bp < 0


def _join_inversion_rows(main: Variant, partner: Variant) -> Variant:
    """A partial row gives one end of the inverted range, and the main row the other."""
    flanks = [flank for flank in (main.first, main.second) if flank.bp >= 0]
    if _is_partial(partner):
        distances = [abs(abs(flank.bp - partner.first.bp) - partner.size) for flank in flanks]
        flanks = [flanks[distances.index(min(distances))], partner.first]
    else:
        flanks += [partner.first, partner.second]
    first, *_, second = sorted(flanks, key=lambda flank: flank.bp)
    # Without SVsize, a row's size is only the distance between its own two positions.
    has_size = main.size == partner.size > 0
    size = main.size if has_size else second.bp - first.bp
    return replace(main, first=first, second=second, size=size)


def _drop_repeated_calls(entries: dict[float, Variant]) -> dict[float, Variant]:
    """The maps of both haplotypes report a variant; keep the more confident of their rows."""
    kept_by_locus: dict[tuple[object, ...], list[Variant]] = defaultdict(list)
    repeated = set()
    for entry, variant in sorted(entries.items(), key=lambda pair: -max(0, pair[1].confidence)):
        flanks = [
            (flank.reference, flank.bp, flank.arm) for flank in (variant.first, variant.second)
        ]
        kept = kept_by_locus[variant.file_type, *flanks]
        if any(
            other.contig != variant.contig
            and math.isclose(other.size, variant.size, rel_tol=SAME_SIZE_TOLERANCE)
            for other in kept
        ):
            repeated.add(entry)
        else:
            kept.append(variant)
    return {entry: variant for entry, variant in entries.items() if entry not in repeated}


def _parse_variant(row: dict) -> Variant:
    kind = next(
        (kind for prefix, kind in _KINDS.items() if row["Type"].startswith(prefix)),
        records.OTHER_VARIANT,
    )
    # "+/-" means that the contig enters along the first map's forward strand and leaves along the
    # second map's reverse strand.
    orientation = re.fullmatch(r"([+-])/([+-])", row["Orientation"])
    arms = (-int(f"{orientation[1]}1"), int(f"{orientation[2]}1")) if orientation else (0, 0)
    first, second = (
        VariantFlank(
            f"{row[ref]:.0f}",
            row[bp],
            int(row[site]),
            row[contig_value],
            int(row[index]),
            int(row[entry]),
            arm,
        )
        for (ref, bp, site, contig_value, index, entry), arm in zip(
            BREAKPOINT_COLUMNS, arms, strict=True
        )
    )
    size = row["SVsize"]
    if size < 0:
        span, contig_value = abs(second.bp - first.bp), abs(second.contig_bp - first.contig_bp)
        sizes = {
            records.INSERTION: abs(contig_value - span),
            records.DELETION: abs(contig_value - span),
        }
        size = 0 if kind == records.TRANSLOCATION or second.bp < 0 else sizes.get(kind, span)
    has_zygosity = row["Zygosity"] in (records.HOMOZYGOUS, records.HETEROZYGOUS)
    return Variant(
        kind,
        first,
        second,
        float(size),
        f"{row['QryContigID']:.0f}",
        row["Zygosity"] if has_zygosity else records.UNKNOWN,
        row["Confidence"] if 0 <= row["Confidence"] <= 1 else math.nan,
        file_type=row["Type"],
        allele_fraction=row["VAF"] if 0 <= row["VAF"] <= 1 else math.nan,
        subtype=_DUPLICATION_SUBTYPES.get(row["Type"], ""),
    )


def _format_type(variant: Variant) -> str:
    if variant.kind == records.TRANSLOCATION:
        is_intrachromosomal = variant.first.reference == variant.second.reference
        return f"translocation_{'intrachr' if is_intrachromosomal else 'interchr'}"
    if variant.kind == records.INVERSION:
        return "inversion_paired"
    if variant.subtype == records.INVERTED:
        return "duplication_inverted"
    return next(prefix for prefix, kind in _KINDS.items() if kind == variant.kind)


def _format_row(number: int, variant: Variant, contig: str, entries: IntArray) -> dict[str, object]:
    first, second = variant.first, variant.second
    molecule_count = len(variant.supporting) + len(variant.opposing)
    row: dict[str, object] = {
        "SmapEntryID": number,
        "QryContigID": contig,
        "Confidence": ABSENT * 1.0 if math.isnan(variant.confidence) else variant.confidence,
        "Type": _format_type(variant),
        "Zygosity": variant.zygosity,
        "SVsize": float(variant.size or ABSENT),
        "VAF": ABSENT * 1.0 if math.isnan(variant.allele_fraction) else variant.allele_fraction,
        "SVfreq": len(variant.supporting) / molecule_count if molecule_count else ABSENT * 1.0,
        "Orientation": f"{'+-'[first.arm > 0]}/{'+-'[second.arm < 0]}" if first.arm else "NA",
    }
    for names, anchor in zip(BREAKPOINT_COLUMNS, (first, second), strict=True):
        values = (
            anchor.reference,
            anchor.bp,
            anchor.site,
            float(anchor.contig_bp),
            anchor.contig_site,
            int(entries[anchor.entry - 1]),
        )
        row |= dict(zip(names, values, strict=True))
    return {name: row.get(name, ABSENT) for name in (*COLUMNS, *EXTRA_COLUMNS)}


def write_smap(
    path: Path,
    variants: Sequence[Variant],
    contig_ids: dict[str, str],
    xmap: Path,
    entries: IntArray,
) -> None:
    """`entries` holds the XmapEntryID of each alignment."""
    header = (
        "# SMAP File Version:\t0.7\n"
        f"# Reference Maps From:\t{get_sidecar_path(xmap, 'r').name}\n"
        f"# Query Maps From:\t{get_sidecar_path(xmap, 'q').name}\n"
        f"# Xmap Entries From:\t{xmap.name}\n"
        "#h " + "\t".join(COLUMNS + EXTRA_COLUMNS) + "\n"
        "#f " + "\t".join(f"{TYPES} {EXTRA_TYPES}".split()) + "\n"
    )
    rows: list[dict[str, object]] = []
    for variant in variants:
        number, contig = len(rows) + 1, contig_ids[variant.contig]
        if variant.kind == records.INVERSION:
            for offset, flank in enumerate((variant.first, variant.second)):
                breakpoint_row = replace(variant, first=flank, second=flank)
                row = _format_row(number + offset, breakpoint_row, contig, entries)
                rows.append(row | {"LinkID": number + 1 - offset, "Orientation": "NA"})
        else:
            rows.append(_format_row(number, variant, contig, entries))
    write_rows(path, header, pl.DataFrame(rows), decimals=3)
