"""Narrow a list of variants: by their own values, by annotated regions, and by control samples."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from workbench.core.array_types import BoolArray, FloatArray, IntArray, TextArray
from workbench.core.datasets import to_text_array
from workbench.core.errors import WorkbenchError
from workbench.methods.optical.datasets import (
    RegionTrack,
    SiteMaps,
    get_numeric_ids,
    get_sequence_names,
)
from workbench.methods.optical.variants import records
from workbench.methods.optical.variants.records import Variant

MAX_LISTED_REGIONS = 20  # labels in one cell
# Between the flanks of one variant in two samples. Chance matches displace a junction further.
INDEL_TOLERANCE_BP, JUNCTION_TOLERANCE_BP = 10e3, 50e3
SIZE_TOLERANCE_BP, RELATIVE_SIZE_TOLERANCE = 500.0, 0.3
_SEX_CHROMOSOME_IDS = {"x": "23", "y": "24"}  # in Bionano's human references
_REGION_PATTERN = re.compile(r"(.+?)(?::\s*(\d[\d,]*)\s*[-–]\s*(\d[\d,]*))?")


class SequenceNames:
    """Converts between the contig ids of a reference and the sequence names that people use."""

    def __init__(self, reference: SiteMaps | None) -> None:
        self._name_by_id: dict[str, str] = {}
        if reference is not None:
            ids, names = get_numeric_ids(reference).tolist(), get_sequence_names(reference).tolist()
            self._name_by_id = dict(zip(ids, names, strict=True))
        self._id_by_name = {_normalise_name(name): key for key, name in self._name_by_id.items()}
        self._has_names = any(name != key for key, name in self._name_by_id.items())

    def get_name(self, contig_id: str) -> str:
        return self._name_by_id.get(contig_id, contig_id)

    def find_id(self, name: str) -> str:
        """Return the id of "chr7" or "7", or "" if the reference has no such sequence."""
        name = _normalise_name(name)
        if not self._has_names:
            name = _SEX_CHROMOSOME_IDS.get(name, name)
        return self._id_by_name.get(name, "") if self._id_by_name else name


def _normalise_name(name: str) -> str:
    """Keep the first word, as BED and GFF do for a FASTA title."""
    return "".join(name.lower().split()[:1]).removeprefix("chr")


class _AffectedRanges(NamedTuple):
    variant: IntArray
    contig_id: TextArray
    start: FloatArray
    end: FloatArray


def _list_affected_ranges(variants: Sequence[Variant]) -> _AffectedRanges:
    """Return the range between each variant's flanks; a translocation has two points."""
    rows = []
    for index, variant in enumerate(variants):
        first, second = variant.first, variant.second
        if variant.kind == records.TRANSLOCATION or first.reference != second.reference:
            rows += [(index, flank.reference, flank.bp, flank.bp) for flank in (first, second)]
        else:
            rows.append(
                (index, first.reference, min(first.bp, second.bp), max(first.bp, second.bp))
            )
    indices, contig_ids, starts, ends = zip(*rows, strict=True) if rows else [()] * 4
    return _AffectedRanges(
        np.array(indices, int), to_text_array(contig_ids), np.array(starts), np.array(ends)
    )


def list_overlapping_regions(
    variants: Sequence[Variant], track: RegionTrack, names: SequenceNames
) -> TextArray:
    """Return the labels of the regions that each variant touches, or "" if it touches none."""
    ranges = _list_affected_ranges(variants)
    labels: list[dict[str, None]] = [{} for _ in variants]
    sequences, sequence_index = np.unique(track.sequences, return_inverse=True)
    for index, sequence in enumerate(sequences.tolist()):
        rows = np.flatnonzero(ranges.contig_id == names.find_id(sequence))
        regions = np.flatnonzero(sequence_index == index) if len(rows) else np.arange(0)
        regions = regions[np.argsort(track.starts[regions], kind="stable")]
        first = np.searchsorted(np.maximum.accumulate(track.ends[regions]), ranges.start[rows])
        stop = np.searchsorted(track.starts[regions], ranges.end[rows])
        for row, *bounds in np.column_stack([rows, first, stop])[first < stop].tolist():
            candidates = regions[slice(*bounds)]
            hits = candidates[track.ends[candidates] >= ranges.start[row]]
            labels[ranges.variant[row]] |= dict.fromkeys(track.labels[hits].tolist())
    return to_text_array([_join_labels([label or "yes" for label in entry]) for entry in labels])


def _join_labels(labels: list[str]) -> str:
    omitted_count = len(labels) - MAX_LISTED_REGIONS
    return ", ".join(labels[:MAX_LISTED_REGIONS]) + f" and {omitted_count} more" * (
        omitted_count > 0
    )


def _group_for_comparison(variants: Sequence[Variant]) -> dict[tuple[str, ...], FloatArray]:
    """Return rows of (index, low flank, high flank, size) by kind and contigs."""
    groups = defaultdict(list)
    for index, variant in enumerate(variants):
        flanks = [flank for flank in (variant.first, variant.second) if flank.bp >= 0]
        flanks.sort(key=lambda flank: (flank.reference, flank.bp))
        kind = records.INSERTION if variant.kind == records.DUPLICATION else variant.kind
        key = kind, flanks[0].reference, flanks[-1].reference
        groups[key].append((index, flanks[0].bp, flanks[-1].bp, variant.size))
    return {key: np.array(rows) for key, rows in groups.items()}


def find_shared_variants(variants: Sequence[Variant], control: Sequence[Variant]) -> BoolArray:
    """Mark the variants that `control` has too: of that kind, at that locus and of that size."""
    is_shared, control_groups = np.zeros(len(variants), bool), _group_for_comparison(control)
    for key, rows in _group_for_comparison(variants).items():
        if key not in control_groups:
            continue
        _, lows, highs, sizes = control_groups[key].T
        is_site = key[0] in (records.GAINED_SITE, records.LOST_SITE)
        tolerance = records.SITE_TOLERANCE_BP if is_site else INDEL_TOLERANCE_BP
        for index, low, high, size in rows.tolist():
            if key[0] in (records.TRANSLOCATION, records.INVERSION):
                matches = np.maximum(abs(lows - low), abs(highs - high)) < JUNCTION_TOLERANCE_BP
            else:
                limit = SIZE_TOLERANCE_BP + RELATIVE_SIZE_TOLERANCE * np.maximum(sizes, size)
                matches = (lows < high + tolerance) & (highs > low - tolerance)
                matches &= abs(sizes - size) < limit
            is_shared[int(index)] = matches.any()
    return is_shared


class VariantFilter(NamedTuple):
    """A limit does not apply to a variant that lacks the value, as a translocation lacks a size."""

    labels: frozenset[str] | None = None  # of `Variant.label`; None for all
    min_size_bp: float = 0
    min_confidence: float = 0
    min_allele_fraction: float = 0
    max_allele_fraction: float = 1
    region: str = ""  # "chr7" or "chr7:1,000,000-2,000,000"

    def compute_mask(self, variants: Sequence[Variant], names: SequenceNames) -> BoolArray:
        mask = np.array([self._passes_limits(variant) for variant in variants], bool)
        if match := _REGION_PATTERN.fullmatch(self.region.strip()):
            if ":" in match[1] and not names.find_id(match[1]):
                raise WorkbenchError(
                    f'The region "{self.region}" is not of the form chr7:1,000,000-2,000,000.'
                )
            start, end = (
                float(text.replace(",", "")) for text in (match[2] or "0", match[3] or "inf")
            )
            ranges = _list_affected_ranges(variants)
            is_inside = (ranges.contig_id == names.find_id(match[1])) & (ranges.end >= start)
            mask &= np.isin(np.arange(len(mask)), ranges.variant[is_inside & (ranges.start <= end)])
        return mask

    def _passes_limits(self, variant: Variant) -> bool:
        return not (
            (self.labels is not None and variant.label not in self.labels)
            or 0 < variant.size < self.min_size_bp
            or variant.confidence < self.min_confidence
            or variant.allele_fraction < self.min_allele_fraction
            or variant.allele_fraction > self.max_allele_fraction
        )


def build_triage_columns(
    variants: Sequence[Variant],
    tracks: Sequence[RegionTrack],
    controls: Mapping[str, Sequence[Variant]],
    names: SequenceNames,
) -> tuple[dict[str, TextArray], dict[str, TextArray]]:
    """Return a column for each track and one for each control, by heading. "" means no match."""
    regions = {
        f"in {name}": list_overlapping_regions(variants, track, names)
        for name, track in zip(number_duplicates([t.name for t in tracks]), tracks, strict=True)
    }
    samples = {
        f"seen in {name}": to_text_array(["", "yes"])[find_shared_variants(variants, control) * 1]
        for name, control in controls.items()
    }
    return regions, samples


def number_duplicates(names: Sequence[str]) -> list[str]:
    """Return `names` with " (2)", " (3)" and so on after each repeated one."""
    counts = [names[: index + 1].count(name) for index, name in enumerate(names)]
    return [name + f" ({count})" * (count > 1) for name, count in zip(names, counts, strict=True)]
