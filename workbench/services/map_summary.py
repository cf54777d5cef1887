"""The summary of a map as a table of text, for the window, the report and `workbench info`."""

from collections.abc import Sequence

from workbench.core.charts import Columns
from workbench.core.datasets import to_text_array
from workbench.maps.model import Map
from workbench.maps.summaries import SIZE_CLASS_BOUNDS, compute_statistics, find_previous_build
from workbench.plugins.registry import load_method

CLONE_NOUN = "clone"  # FPC's terms apply to maps of these items


def format_unplaced_label(item_noun: str) -> str:
    return "Singletons" if item_noun == CLONE_NOUN else f"Unplaced {item_noun}s"


def format_unit(unit: str) -> str:
    """Return a map's unit as the field names it; FPC counts consensus bands in CB units."""
    return "CB units" if unit == "bands" else unit


def format_statistics(map: Map) -> dict[str, str]:
    method, statistics = load_method(map.method), compute_statistics(map)
    items, groups = f"{method.item_noun}s", f"{method.group_noun}s".capitalize()

    def format_length(length: float) -> str:
        text = f"{length:,.{int(map.unit == 'cM')}f} {format_unit(map.unit)}"
        if map.kb_per_unit and map.unit != "bp":
            text += f" ({length * map.kb_per_unit:,.0f} kb)"
        return text

    facts = {
        items.capitalize(): f"{statistics.item_count:,}",
        groups: f"{statistics.group_count:,}",
        format_unplaced_label(method.item_noun): f"{statistics.unplaced_count:,}",
        "Total length": format_length(statistics.total_length),
        "N50": format_length(statistics.n50_length),
        "Longest": format_length(statistics.max_length),
    }
    if statistics.coverage:
        facts["Coverage"] = f"{statistics.coverage:.1f}×"
    if method.item_noun == CLONE_NOUN:
        facts["Q clones"] = f"{statistics.questionable_count:,}"
    facts[f"Flagged {items}"] = f"{statistics.flagged_count:,}"
    upper_bounds = [f"–{bound - 1:,}" for bound in SIZE_CLASS_BOUNDS[1:]] + [" or more"]
    for low, high, count in zip(
        SIZE_CLASS_BOUNDS, upper_bounds, statistics.size_counts, strict=True
    ):
        facts[f"{groups} of {low:,}{high} {items}"] = f"{count:,}"
    return facts


def build_summary_table(maps: Sequence[Map], map: Map) -> Columns:
    """Return the columns "statistic", "value" and, if `maps` has an earlier build, "previous"."""
    facts = format_statistics(map)
    table = {"statistic": to_text_array(list(facts)), "value": to_text_array(list(facts.values()))}
    if previous := find_previous_build(maps, map):
        previous_facts = format_statistics(previous)
        table["previous"] = to_text_array([previous_facts.get(name, "") for name in facts])
    return table


def format_comparison(old: Map, new: Map) -> list[str]:
    """Return a line for each of the main statistics that differs between two states."""
    before, after = format_statistics(old), format_statistics(new)
    return [
        f"{name}: {before[name]} → {after[name]}"
        for name in list(after)[1:5]
        if before[name] != after[name]
    ]
