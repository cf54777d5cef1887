"""Upgrade trees of a released format to the current one. Only this module knows old names.

It works on trees alone and imports no record class, so it stays valid as the classes change.
Until format 2 is released, change a stored record by editing its `RecordSchema` and adding a line
to `RENAMED_KEYS`, `ADDED_KEYS` or `REMOVED_KEYS`; a change of values goes in `_CONVERTERS`.
To rename only the Python field, give the `RecordSchema` an `attributes` entry instead.
"""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from workbench.serialization import frames
from workbench.serialization.converters import Tree
from workbench.serialization.hdf5 import StoredFile

_NO_TEXTS = np.empty(0, np.dtypes.StringDType())

# Record id -> key in format 1 -> key in format 2.
RENAMED_KEYS: dict[str, dict[str, str]] = {
    "contigs.model": {"findings": "calibration"},
    "clones.model": {"noise": "band_noise"},
    "probes.model": {
        "noise": "band_noise",
        "set_aside": "exclusion_reasons",
        "strengths": "evidence_weights",
    },
    "markers.model": {"error": "error_rate", "suspects": "excluded_individuals"},
    "map": {"verdicts": "constraints", "next_group": "next_group_id"},
    "constraint": {"ruling": "type"},
    "edit": {"verb": "operation"},
    "patch": {"verdicts": "constraints"},
    "optical.alignments": {"rival": "is_secondary"},
    "optical.alignment_model": {"found": "alignments", "surprise": "neg_log10_p"},
    "optical.assembly_model": {"found": "alignments"},
    "markers.genotypes": {"planes": "genotype_bitplanes"},
    "probes.noise": {"missed": "false_negative", "false": "false_positive"},
    "contigs.calibration": {
        "chance": "null_distribution",
        "pair_odds": "pair_calibration",
        "ends": "end_count",
        "divided": "chimeras",
        "hinges": "bridging_clones",
    },
    "contigs.overlaps": {"share": "fraction"},
    "anchoring.loci": {"named": "name_index"},
    "anchoring.sequences": {"odd_runs": "ambiguous_runs", "small_runs": "soft_masked_runs"},
    "anchoring.model": {
        "faults": "breakpoints",
        "of_clones": "from_clone_map",
        "decided": "min_strand_log_odds",
        "refuted": "rejected_joins",
    },
    "anchoring.links": {"marks": "markers", "ties": "anchors"},
    "anchoring.marker_hits": {"share": "weight", "sound": "concordant"},
    "anchoring.matches": {
        "strand_odds": "strand_log_odds",
        "odds": "log_odds",
        "ties": "anchor_count",
        "before": "left_divergence",
        "after": "right_divergence",
    },
    "anchoring.anchor_points": {"at": "map_position"},
    "anchoring.breakpoints": {"odds": "log_odds"},
    "clones.noise": {
        "lasting_variance": "systematic_variance",
        "clutter": "false_band_rate",
        "masking": "comigration_probability",
    },
}
# Record id -> key in format 2 -> its value where format 1 lacks it.
ADDED_KEYS: dict[str, Tree] = {
    "dataset": {"source_digests": {}},
    "clones.annotations": {
        "end_positions": {"clone": _NO_TEXTS, "chromosome": _NO_TEXTS, "bp": np.empty(0)}
    },
    "clones.noise": {"warps": [], "concordance": 1.0, "misplacement": 0.0},
    "optical.alignment_model": {"variants": None},
    "optical.assembly_model": {"variants": None},
    "optical.variant": {"allele_fraction": float("nan"), "subtype": ""},
    "probes.model": {"band_noise": None, "evidence_weights": None},
    "anchoring.model": {"rearrangements": [], "map_breaks": [], "overlaps": []},
    "markers.model": {"pieces": None, "has_block_errors": False},
    "markers.genotypes": {"family_names": [], "family_sizes": []}
    | dict.fromkeys(["allele_depths", "inheritance_calls", "parent_depths"]),
}
# Record id -> key in format 1 -> why format 2 does not need it.
REMOVED_KEYS: dict[str, dict[str, str]] = {}

# Record id -> id of the record whose entries in the tables of this module it inherits.
_BASE_RECORDS = {
    "clones.annotations": "dataset",
    "clones.fingerprints": "clones.annotations",
    "clones.model": "contigs.model",
    "probes.hybridizations": "dataset",
    "probes.model": "contigs.model",
    "markers.positions": "dataset",
    "markers.genotypes": "markers.positions",
    "optical.site_maps": "dataset",
    "optical.molecules": "optical.site_maps",
    "optical.references": "optical.site_maps",
    "optical.contigs": "optical.references",
    "optical.variants": "dataset",
    "optical.alignment_settings": "optical.input_settings",
    "optical.assembly_settings": "optical.input_settings",
    "anchoring.loci": "dataset",
    "anchoring.sequences": "dataset",
}
# The nesting of format 1: record id -> key -> id of the nested record, with * for a list or dict.
_OPTICAL_MODEL = {"noise": "optical.noise", "found": "optical.alignments"}
_NESTED_RECORDS = {
    "map": {
        "placements": "placements",
        "groups": "*group",
        "provenance": "provenance",
        "verdicts": "*constraint",
    },
    "journal_entry": {"edit": "edit"},
    "edit": {"patch": "patch"},
    "patch": {"groups": "*group", "verdicts": "*constraint"},
    "contigs.calibration": {
        "chance": "contigs.null_distribution",
        "pair_odds": "contigs.pair_odds",
    },
    "clones.annotations": {"hits": "clones.marker_hits", "markers": "*clones.marker"},
    "contigs.model": {"findings": "contigs.calibration", "overlaps": "contigs.overlaps"},
    "clones.model": {"noise": "clones.noise"},
    "clones.noise": {"axis": "clones.axis"},
    "probes.model": {"noise": "clones.noise", "probe_noise": "probes.noise"},
    "optical.variants": {"variants": "*optical.variant"},
    "optical.variant": {"first": "optical.variant_anchor", "second": "optical.variant_anchor"},
    "optical.alignments": {"pairs": "optical.site_pairs"},
    "optical.alignment_model": _OPTICAL_MODEL
    | {
        "settings": "optical.alignment_settings",
        "null": "optical.null_sample",
        "trial": "optical.simulated_alignments",
        "forecast": "optical.coverage_forecast",
    },
    "optical.assembly_model": _OPTICAL_MODEL
    | {
        "settings": "optical.assembly_settings",
        "contigs": "optical.contigs",
        "rounds": "*optical.round_statistics",
    },
    "anchoring.model": {"links": "anchoring.links", "faults": "anchoring.breakpoints"},
    "anchoring.links": {
        "sources": "*anchoring.source",
        "groups": "anchoring.source_groups",
        "marks": "anchoring.marker_hits",
        "matches": "anchoring.matches",
        "ties": "anchoring.anchor_points",
    },
}

# Display text of format 1 -> identifier. Text that is not listed is its own identifier.
_DOUBT_TYPES = {
    "weak join": "weak_join",
    "possible join": "possible_join",
    "two places": "ambiguous_placement",
    "suspect": "suspect_item",
    "possible place": "possible_placement",
    "joined by the file": "prior_map_join",
    "uncertain order": "uncertain_order",
    "outdated distances": "outdated_distances",
    "differs from the file": "prior_map_conflict",
    "noisy marker": "noisy_marker",
    "marker set aside": "excluded_marker",
    "individual set aside": "excluded_individual",
    "tandem array": "tandem_array",
    "conflict": "misassembly",
    "maps disagree": "map_disagreement",
    "unsure direction": "uncertain_orientation",
    "inverted stretch": "inverted_stretch",
    "joined groups": "bridged_groups",
    "misjoined map": "misjoined_map",
}
_VARIANT_TYPES = {"gained site": "site_gain", "lost site": "site_loss", "other variant": "other"}
_EXCLUSION_CAUSES = {
    "left out on request": "requested",
    "too many crossovers": "excess_crossovers",
    "parent or F1": "parent",
    "mixed up or with A and B swapped at some markers": "swapped_calls",
}
_SELECTIONS = {"tiling path": "tiling_path"}
_VARIANT_TITLE = re.compile(
    r"(imported )?(.+?)(?: ([LR]{2}))? (\S+):(\S+) to (\S+):(\S+), (\S+) bp"
)


def migrate_file(stored_file: StoredFile) -> dict[str, Tree]:
    """Return the file's records in the current format."""
    if stored_file.format_version != 1:
        return stored_file.records
    records = dict(stored_file.records)
    for name, tree in records.items():
        if name.startswith("datasets/"):
            records[name] = _migrate_record(tree, tree["kind"])
        elif name.startswith("maps/"):
            records[name] = _migrate_record(tree, "map")
    return records


def migrate_journal_frame(frame: Tree) -> Tree:
    """A frame of format 1 is the bare entry, without a version."""
    if "format_version" in frame:
        return frame
    return {"format_version": 2, "entry": _migrate_record(frame, "journal_entry")}


def _migrate_record(tree: Tree, record_id: str) -> Tree:
    """Keys that format 1 never had pass through, so that the schema refuses them by name."""
    tree = dict(tree)
    for key, nested_id in _get_entries(_NESTED_RECORDS, record_id).items():
        if key in tree:
            tree[key] = _migrate_nested(tree[key], nested_id)
    if convert := _CONVERTERS.get(record_id):
        tree |= convert(tree)
    return _get_entries(ADDED_KEYS, record_id) | _rename_keys(tree, record_id)


def _get_entries(table: dict[str, Tree], record_id: str) -> Tree:
    """Return the record's entries in `table`, including those that it inherits."""
    base_id = _BASE_RECORDS.get(record_id)
    return (_get_entries(table, base_id) if base_id else {}) | table.get(record_id, {})


def _migrate_nested(value: Any, record_id: str) -> Any:
    if value is None:
        return None
    if not record_id.startswith("*"):
        return _migrate_record(value, record_id)
    if isinstance(value, dict):
        return {key: _migrate_nested(entry, record_id[1:]) for key, entry in value.items()}
    return [_migrate_nested(entry, record_id[1:]) for entry in value]


def _rename_keys(tree: Tree, record_id: str) -> Tree:
    renamed = _get_entries(RENAMED_KEYS, record_id)
    removed = _get_entries(REMOVED_KEYS, record_id)
    return {renamed.get(key, key): value for key, value in tree.items() if key not in removed}


def _convert_map(tree: Tree) -> Tree:
    history = {
        name: frames.pack_stack(_migrate_nested(frames.unpack_stack(stack), "*edit"))
        for name, stack in tree["history"].items()
    }
    model = _migrate_model(tree["model"], tree["method"])
    return _convert_curation(tree) | {"model": model, "history": history}


def _migrate_model(model: Tree, method: str) -> Tree | None:
    if not model:
        return None
    model_id = f"{method}.model"
    if method == "optical":
        model_id = "optical.assembly_model" if "contigs" in model else "optical.alignment_model"
    return {"type": model_id} | _migrate_record(model, model_id)


def _convert_patch(tree: Tree) -> Tree:
    return _convert_curation(tree) | {
        "columns": _rename_keys(tree["columns"], "placements"),
        "scalars": _rename_keys(tree["scalars"], "map"),
    }


def _convert_curation(tree: Tree) -> Tree:
    return {
        "reviews": {migrate_doubt_key(key): value for key, value in tree["reviews"].items()},
        "selections": {_SELECTIONS.get(key, key): v for key, v in tree["selections"].items()},
    }


def migrate_doubt_key(key: str) -> str:
    """A key of format 1 is the doubt's label and its sorted names, which may include a phrase."""
    label, *names = key.split("\t")
    if label == "conflict":
        names = _move_number_to_end(names, r"base ([\d,]+)")
    elif label == "outdated distances":
        names = _move_number_to_end(names, r"(-?\d+\.\d{3}) cM")
    elif label == "variant" and (title := _VARIANT_TITLE.fullmatch(names[0])):
        imported, variant_type, *location = title.groups("")
        origin = "imported" if imported else "called"
        names = [origin, _VARIANT_TYPES.get(variant_type, variant_type), *location]
    return "\t".join([_DOUBT_TYPES.get(label, label), *names])


def _move_number_to_end(names: list[str], pattern: str) -> list[str]:
    for index, name in enumerate(names):
        if match := re.fullmatch(pattern, name):
            return [*names[:index], *names[index + 1 :], match[1].replace(",", "")]
    return names


def _convert_variant(tree: Tree) -> Tree:
    return {"kind": _VARIANT_TYPES.get(tree["kind"], tree["kind"])}


def _convert_variant_list(tree: Tree) -> Tree:
    """Format 1 has a record for each imported variant, and format 2 a column for each field."""
    rows = tree["variants"]
    keys = "kind zygosity contig file_type subtype size confidence other_allele allele_fraction"
    flank_keys = "reference bp site contig_bp contig_site entry arm"
    columns: Tree = {key: [row[key] for row in rows] for key in keys.split()}
    for flank in ("first", "second"):
        columns[flank] = {key: [row[flank][key] for row in rows] for key in flank_keys.split()}
    for key in ("supporting", "opposing"):
        columns[key] = {"counts": [0] * len(rows), "molecules": []}
    return {"variants": columns}


def _convert_marker_model(tree: Tree) -> Tree:
    exclusions = {}
    for name, reason in tree["suspects"].items():
        cause, _, detail = reason.partition(": ")
        exclusions[name] = [_EXCLUSION_CAUSES.get(cause, cause), detail]
    return {"suspects": exclusions}


# Record id -> function that returns the changed values. It sees and returns keys of format 1.
_CONVERTERS: dict[str, Callable[[Tree], Tree]] = {
    "map": _convert_map,
    "patch": _convert_patch,
    "optical.variant": _convert_variant,
    "optical.variants": _convert_variant_list,
    "markers.model": _convert_marker_model,
    "anchoring.marker_hits": lambda tree: {"locus_radius": 0.0 * tree["locus"]},
}
