"""Tables of a map's provenance and curation."""

import time
from collections.abc import Mapping, Sequence

import numpy as np

from workbench.core.charts import Columns
from workbench.core.datasets import Dataset, to_text_array
from workbench.core.settings import Setting, SettingHint
from workbench.maps.doubts import Doubt
from workbench.maps.history import History
from workbench.maps.model import UNPLACED, ConstraintType, Map
from workbench.plugins.registry import load_method

CONSTRAINT_LABELS = {
    ConstraintType.FORCE: "joined",
    ConstraintType.FORBID: "do not overlap",
    ConstraintType.BREAK: "not joined",
    ConstraintType.EXCLUDE: "removed",
    ConstraintType.TRUST: "sound",
    ConstraintType.CUT: "broken after base",
    ConstraintType.POSITION: "positioned",
    ConstraintType.ORIENT: "oriented",
}


def _format_timestamp(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds))


def _build_pair_table(headings: tuple[str, str], pairs: Sequence[tuple[str, str]]) -> Columns:
    return {
        name: to_text_array([pair[index] for pair in pairs]) for index, name in enumerate(headings)
    }


def _format_settings(map: Map) -> list[tuple[str, str]]:
    """Return the build's settings with the labels and units of the job's dialog."""
    provenance, recipes = map.provenance, load_method(map.method).recipes
    definitions = {
        setting.name: setting
        for recipe in recipes
        if recipe.verb == provenance.recipe
        for setting in recipe.settings.list_settings()
    }
    facts = []
    for name, value in provenance.settings.items():
        entry = definitions.get(name) or Setting(name, type(value), True, None, SettingHint(""))
        facts.append((f"Setting: {entry.label}", entry.format_value(value)))
    return facts


def build_provenance_table(map: Map, datasets: Sequence[Dataset]) -> Columns:
    provenance = map.provenance
    facts = [("Map", map.name)]
    for dataset in datasets:
        files = ", ".join(dataset.sources[:5]) + ", …" * (len(dataset.sources) > 5)
        facts.append(
            ("Data", f"{dataset.name}: {dataset.summary()}" + (f" ({files})" if files else ""))
        )
    if provenance.recipe:
        facts.append(
            ("Built", f"{_format_timestamp(provenance.time)}, by {map.method} {provenance.recipe}")
        )
        facts.append(("Program", f"Contig Workbench {provenance.version}"))
    else:
        facts.append(("Built", "by another program, and imported"))
    if map.threshold is not None:
        facts.append(("Threshold in use", f"{map.threshold:.4g}"))
    facts += [("Note", note) for note in provenance.notes]
    facts += _format_settings(map)
    return _build_pair_table(("fact", "value"), facts)


def build_history_table(history: History) -> Columns:
    edits = history.edits
    return {
        "time": to_text_array([_format_timestamp(edit.time) for edit in edits]),
        "edit": to_text_array([edit.text for edit in edits]),
        "remark": to_text_array([edit.remark for edit in edits]),
        "undone": np.arange(len(edits)) >= len(history.done),
    }


def build_constraints_table(map: Map) -> Columns:
    constraints = map.constraints.values()
    return {
        "verdict": to_text_array(
            [CONSTRAINT_LABELS[constraint.type] for constraint in constraints]
        ),
        "on": to_text_array([", ".join(constraint.first) for constraint in constraints]),
        "and": to_text_array([", ".join(constraint.second) for constraint in constraints]),
    }


def build_remarks_table(map: Map) -> Columns:
    return _build_pair_table(("name", "remark"), list(map.remarks.items()))


def build_doubts_table(map: Map, doubts: Sequence[Doubt], reviews: Mapping[str, str]) -> Columns:
    """Return the review queue as a table. `map` is the state that `doubts` were listed for."""
    return {
        "doubt": to_text_array([doubt.kind for doubt in doubts]),
        "where": to_text_array([_format_doubt_location(map, doubt) for doubt in doubts]),
        "chance": np.array([doubt.chance for doubt in doubts], np.float64),
        "at_stake": np.array([round(doubt.affected_count) for doubt in doubts], np.int64),
        "decision": to_text_array([reviews.get(doubt.key, "") for doubt in doubts]),
        "why": to_text_array([doubt.why for doubt in doubts]),
    }


def _format_doubt_location(map: Map, doubt: Doubt) -> str:
    if len(doubt.names) == 1:
        return doubt.names[0]
    groups = dict.fromkeys(map.placements.group[doubt.rows].tolist())
    names = [map.groups[group].name for group in groups if group != UNPLACED]
    return ", ".join(names[:2] or doubt.names[:1])
