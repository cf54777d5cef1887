"""Colourings of the items of a group layout."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from PySide6.QtGui import QColor

from ui.views.contig.layout import GroupLayout
from ui.widgets import theme
from ui.widgets.formatting import format_cell
from ui.widgets.legend import LegendEntry
from workbench.core.array_types import AnyArray, FloatArray, IntArray, NumericArray, TextArray

# Probabilities that separate the three confidence classes.
HIGH_CONFIDENCE, LOW_CONFIDENCE = 0.99, 0.9
RAMP_STEPS = 12  # colours of a numeric scale; each takes one draw call
MAX_CATEGORIES = 7  # further categories reuse the colours
CONFIDENCE, FLAW, SCORE, STRAND = "Confidence", "Flaw", "Score", "Strand"
CORRECTED_FLAW, Q_CLONE_FLAW = "shifted", "questionable"  # a shifted lane is not suspect

ColourSpec = str | int | float  # a `ColourScheme` field, a series index or a scale fraction


class ItemColouring(NamedTuple):
    """Where items share a pixel, the higher code is drawn."""

    codes: IntArray  # for each item of the layout, an index into `colour_specs`
    colour_specs: Sequence[ColourSpec]
    labels: Sequence[str]  # for each colour; "" if it has no legend entry
    ramp_labels: tuple[str, str] | None = None  # the values at the ends of the scale

    def get_colours(self) -> list[QColor]:
        return [_resolve_colour(spec) for spec in self.colour_specs]

    def get_legend_entries(self) -> list[LegendEntry]:
        entries = [
            LegendEntry(*pair)
            for pair in zip(self.labels, self.get_colours(), strict=True)
            if pair[0]
        ]
        if self.ramp_labels:
            entries += [
                LegendEntry(self.ramp_labels[0], shape="none"),
                LegendEntry(self.ramp_labels[1], shape="ramp"),
            ]
        return entries


def _resolve_colour(spec: ColourSpec) -> QColor:
    colours = theme.get_colours()
    if isinstance(spec, float):
        return QColor(*colours.to_rgba(np.array([spec]))[0].tolist())
    return QColor(
        colours.get_series_colour(spec) if isinstance(spec, int) else getattr(colours, spec)
    )


def list_colourings(group_layout: GroupLayout, method_values: Mapping[str, AnyArray]) -> list[str]:
    stranded = group_layout.map.placements.strand[group_layout.rows].any()
    return list(dict.fromkeys([CONFIDENCE, FLAW, SCORE, *[STRAND] * int(stranded), *method_values]))


def compute_colouring(
    group_layout: GroupLayout,
    title: str = CONFIDENCE,
    method_values: Mapping[str, AnyArray] | None = None,
) -> ItemColouring:
    """Return the colouring `title`. `method_values` has the method's own, indexed by item."""
    placements, rows = group_layout.map.placements, group_layout.rows
    if method_values and title in method_values:
        values = method_values[title][placements.item[rows]]
        return (
            _colour_by_value(values)
            if values.dtype.kind in "iuf"
            else _colour_by_category(values, "none")
        )
    if title == FLAW:
        return _colour_by_category(placements.flaw[rows], "sound")
    if title == SCORE:
        return _colour_by_value(group_layout.score)
    if title == STRAND:
        return _create_colouring(
            placements.strand[rows] % 3, ["neutral", 0, 1], ["unknown", "forward", "reverse"]
        )
    return _colour_by_confidence(group_layout)


def classify_confidence(confidence: FloatArray) -> IntArray:
    """Return 0 for confident or unknown, 1 for doubtful and 2 for weak."""
    return (confidence < HIGH_CONFIDENCE).astype(np.intp) + (confidence < LOW_CONFIDENCE)


def _colour_by_confidence(group_layout: GroupLayout) -> ItemColouring:
    placements, rows = group_layout.map.placements, group_layout.rows
    codes = 1 + classify_confidence(group_layout.confidence)
    flaws = placements.flaw[rows]
    codes[(flaws != "") & (flaws != CORRECTED_FLAW)] = 4
    codes[group_layout.map.is_alternative_placement(rows)] = 0
    confident_label = (
        f"over {HIGH_CONFIDENCE:.0%} sure"
        if np.isfinite(group_layout.confidence).any()
        else "placed"
    )
    labels = [
        "second place",
        confident_label,
        f"{LOW_CONFIDENCE:.0%} to {HIGH_CONFIDENCE:.0%}",
        f"under {LOW_CONFIDENCE:.0%}",
        "Q clone" if (flaws[codes == 4] == Q_CLONE_FLAW).all() else "flagged",
    ]
    # A small point needs the stronger colour.
    confident_colour = "good" if group_layout.has_point_items else "bar"
    return _create_colouring(codes, ["neutral", confident_colour, "warning", "bad", 3], labels)


def _create_colouring(
    codes: IntArray, specs: Sequence[ColourSpec], labels: Sequence[str]
) -> ItemColouring:
    used = np.bincount(codes, minlength=len(labels)) > 0
    return ItemColouring(
        codes, specs, [text * int(is_used) for text, is_used in zip(labels, used, strict=True)]
    )


def _colour_by_category(values: TextArray, blank_label: str) -> ItemColouring:
    texts = [str(value) for value in values.tolist()]
    categories = sorted(set(texts) - {""})
    code_by_text = {"": 0} | {
        category: 1 + index % MAX_CATEGORIES for index, category in enumerate(categories)
    }
    categories_by_code = [
        categories[first::MAX_CATEGORIES] for first in range(min(len(categories), MAX_CATEGORIES))
    ]
    labels = [
        names[0] + (f" +{len(names) - 1}" if names[1:] else "") for names in categories_by_code
    ]
    codes = np.array([code_by_text[text] for text in texts], np.intp)
    return _create_colouring(codes, ["neutral", *range(len(labels))], [blank_label, *labels])


def _colour_by_value(values: NumericArray) -> ItemColouring:
    finite = np.isfinite(values)
    low, high = np.quantile(values[finite], [0.01, 0.99]) if finite.any() else (0, 0)
    fraction = np.clip((np.where(finite, values, low) - low) / (high - low or 1), 0, 1)
    codes = np.where(finite, 1 + np.rint(fraction * (RAMP_STEPS - 1)), 0).astype(np.intp)
    specs = ["neutral", *np.linspace(0.15, 1, RAMP_STEPS).tolist()]
    colouring = _create_colouring(codes, specs, ["no value", *[""] * RAMP_STEPS])
    return colouring._replace(
        ramp_labels=(format_cell(low), format_cell(high)) if finite.any() else None
    )
