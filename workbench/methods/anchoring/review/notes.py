"""The notes of a finished anchoring."""

from collections.abc import Sequence

import numpy as np

from workbench.core.formatting import format_count
from workbench.maps.model import Map
from workbench.methods.anchoring.result.anchoring_result import AnchoringResult
from workbench.methods.anchoring.review.discrepancy_tables import iter_changed_joins
from workbench.methods.anchoring.scaffolding.cuts import CandidateCut


def describe_build(
    map: Map, result: AnchoringResult, conflicts: Sequence[CandidateCut], broken: bool
) -> list[str]:
    links, placements, notes = result.links, map.placements, []
    for first, second in links.markers.group[result.bridges].tolist():
        names = " and ".join(links.groups.name[[first, second]].tolist())
        notes.append(f"Linkage groups {names} are joined, since their ends are bridged.")
    if conflicts:
        notes.append(_describe_conflicts(map, conflicts, broken))
    notes += _describe_discrepancies(map, result)
    anchored = result.find_anchored_groups(map)
    fractions = (placements.end - placements.start) / links.lengths.sum()
    unanchored_label = "in scaffolds" + " that no marker anchors" * bool(len(links.markers))
    for has_markers, location in ((True, "on chromosomes"), (False, unanchored_label)):
        if keys := [key for key in anchored if anchored[key] == has_markers]:
            fraction = fractions[np.isin(placements.group, keys)].sum()
            notes.append(f"{fraction:.1%} of the bases are {location}.")
    return notes + ["No two contigs could be joined."] * (not map.groups)


def _describe_conflicts(map: Map, conflicts: Sequence[CandidateCut], broken: bool) -> str:
    text = f"{format_count(len(conflicts), 'conflict')} between a contig and the maps"
    if not broken:
        return f"To review: {text}."
    items = sorted({cut.item for cut in conflicts})
    piece_count = np.count_nonzero(np.isin(map.placements.item, items))
    contigs = format_count(len(items), "contig")
    return f"Broken: {text}, which makes {piece_count:,} pieces of {contigs}."


def _describe_discrepancies(map: Map, result: AnchoringResult) -> list[str]:
    difference_count = sum(not entry.is_fault for entry in result.rearrangements)
    changed_count = len(list(iter_changed_joins(map, result)))
    entries = (
        (difference_count, "rearrangement", "Not cut: {} that only some maps show."),
        (len(result.map_breaks), "false join", "Not cut: contigs across {} of a physical map."),
        (len(result.overlaps), "overlap", "The table Overlaps lists {} between contigs."),
        (
            changed_count,
            "join",
            "The table Changed joins lists {} of the AGP file that the maps overrule.",
        ),
    )
    return [text.format(format_count(count, noun)) for count, noun, text in entries if count]
