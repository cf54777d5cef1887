"""Format numbers and nouns for display."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from workbench.compute.jobs import Progress
from workbench.core.array_types import FloatArray
from workbench.core.formatting import format_percent
from workbench.maps.model import Map
from workbench.plugins.interfaces import Method
from workbench.services.map_summary import format_unit, format_unplaced_label

UNITS = ("bp", "kb")


def format_with_nouns(method: Method | None, text: str) -> str:
    """Substitute the method's nouns for {item}, {group}, {Item}, {Group} and {Unplaced}."""
    item, group = (method.item_noun, method.group_noun) if method else ("item", "contig")
    return text.format(
        item=item,
        group=group,
        Item=item.capitalize(),
        Group=group.capitalize(),
        Unplaced=format_unplaced_label(item),
    )


def format_signed(value: float) -> str:
    return f"{value:+,.1f}".replace("-", "−")


def get_physical_unit(map: Map) -> tuple[str, float]:
    """Return bp if the map's scale is known, else its own unit, and the factor from map units to
    it.
    """
    return ("bp", map.kb_per_unit * 1000) if map.kb_per_unit else (map.unit, 1)


def choose_display_unit(unit: str, span: float) -> tuple[str, float]:
    """Return the unit in which to display `span`, and that unit's size in `unit`."""
    if unit != "bp" or span < 5e3:
        return format_unit(unit), 1
    return ("Mb", 1e6) if span >= 3e6 else ("kb", 1e3)


def format_distance(value: float, unit: str) -> str:
    name, size = choose_display_unit(unit, abs(value))
    scaled = value / size
    return f"{scaled:,.0f} {name}" if abs(scaled) >= 100 else f"{scaled:.3g} {name}"


def format_cell(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "✓" if value else ""
    if isinstance(value, int | np.integer):
        return f"{value:,}"
    if isinstance(value, float | np.floating):
        magnitude = abs(float(value))
        return (
            "" if np.isnan(magnitude) else f"{value:,.0f}" if magnitude >= 1000 else f"{value:.4g}"
        )
    return str(value).replace("\n", "; ")


def format_probability(probability: float) -> str:
    return format_percent(probability).replace("over ", ">").replace("under ", "<")


def create_column_formatter(values: FloatArray) -> Callable[[Any], str]:
    """Return a formatter that gives all of `values` the same number of decimals."""
    median = np.median(np.abs(values[np.isfinite(values)])) if np.isfinite(values).any() else 0
    decimals = 0 if median >= 100 else 1 if median >= 1 else 3
    return lambda value: "" if np.isnan(value) else f"{value:,.{decimals}f}"


def format_heading(name: str) -> str:
    text = name.replace("_", " ")
    is_unit = text in UNITS or text[:2] != text[:2].lower()
    return text if is_unit else text[:1].upper() + text[1:]


def format_progress(progress: Progress) -> str:
    stage, done, total = progress
    return f"{stage or 'Working'}…" + (f" {done / total:.0%}" if total else "")


def sanitize_file_name(text: str) -> str:
    """Return `text` as a single file name that is valid on every platform."""
    return re.sub(r'[\\/:*?"<>|\x00-\x1f]', "_", text).strip(" .")[:120] or "map"
