"""Build notes on genetic maps."""

from workbench.core.formatting import format_count
from workbench.methods.anchoring.evidence.genetic.chromosomes import MergedGroups, SplitGroup
from workbench.methods.anchoring.evidence.genetic.linking import MarkerLinkStatistics


def describe_linking(name: str, statistics: MarkerLinkStatistics) -> list[str]:
    counts = f"{statistics.located_count:,} of {statistics.marker_count:,} markers"
    repeats = ""
    if statistics.repeated_count:
        repeats = f"; {statistics.repeated_count:,} more have several, and are left out"
    notes = [f"{name}: {counts} have a place in the contigs{repeats}."]
    if statistics.removed_join_count:
        joins = format_count(statistics.removed_join_count, "join")
        notes.append(
            f"{name} is parted at {joins} that it took from a sequence and not from linkage."
        )
    if statistics.grouped_by_sequence:
        notes.append(
            f"{name} took its groups, and perhaps their order, from a sequence, so it is no "
            "independent check of that sequence."
        )
    if haplotigs := statistics.haplotig_names:
        notes.append(
            f"{name} does not place {format_count(len(haplotigs), 'contig')} whose markers a "
            f"longer one has too, as with haplotigs, such as {haplotigs[0]}."
        )
    if statistics.is_scattered:
        notes.append(
            f"{name} is not used: neighbours in a contig share a linkage group hardly more "
            "often than by chance. Are its markers' places those of another assembly or species?"
        )
    return notes


def describe_split(split: SplitGroup) -> str:
    return (
        f"Group {split.group_name} of {split.source_name} is taken as "
        f"{split.part_count} chromosomes, as in {split.other_source_name}."
    )


def describe_merge(merge: MergedGroups) -> str:
    return f"Groups {', '.join(merge.group_names)} of {merge.source_name} are one in other maps."
