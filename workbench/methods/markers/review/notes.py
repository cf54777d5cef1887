"""The notes that a build reports to the user."""

from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np

from workbench.core.array_types import IntArray
from workbench.core.formatting import format_count
from workbench.io.names import format_name_list
from workbench.maps.model import UNPLACED, Map, Provenance
from workbench.methods.markers.building.build_state import MapBuildState
from workbench.methods.markers.building.builder import GeneticMapBuilder
from workbench.methods.markers.genetics.crosses import CROSS_TYPES, OUTBRED
from workbench.methods.markers.grouping.forest import count_chromosomes
from workbench.methods.markers.grouping.fragments import NO_FRAGMENT, get_fragment_ids
from workbench.methods.markers.qc.individual_qc import get_reason_category
from workbench.methods.markers.qc.marker_qc import FLAWS, NOISY
from workbench.methods.markers.qc.population_qc import PopulationFindings
from workbench.methods.markers.qc.sex_linkage import X_CHROMOSOME, Z_CHROMOSOME
from workbench.methods.markers.schema import PARENT_COLUMNS, GeneticMapModel

MAX_LISTED_INDIVIDUALS, MAX_LISTED_GROUPS = 6, 50  # keep a note readable
MAX_CHROMOSOME_CM = 500  # longer chromosomes are known only from a few yeasts and social insects
FILE_ORDER_NOTE = (
    "Most markers have too few calls to be linked by their genotypes, so the file's "
    "chromosomes and order are kept."
)


def finish_map_with_notes(builder: GeneticMapBuilder, state: MapBuildState) -> Map:
    map = builder.finish_map(state)
    notes = (
        *([FILE_ORDER_NOTE] if builder.fell_back_to_file_order else []),
        *_iter_population_notes(builder.findings),
        *_iter_group_notes(builder, state, map),
        *_format_fragment_notes(map),
        *_format_summary_notes(map, state.flaw, builder.screening.get_exclusions()),
    )
    return map.replace(provenance=Provenance(notes=notes))


def _iter_group_notes(builder: GeneticMapBuilder, state: MapBuildState, map: Map) -> Iterator[str]:
    members = {map.groups[key].name: rows for key, rows in map.get_rows_by_group().items()}
    if not members:
        yield "No markers are linked at this LOD, so the map is empty."
        return
    if too_long := [
        name for name, rows in members.items() if map.placements.start[rows[-1]] > MAX_CHROMOSOME_CM
    ]:
        yield (
            f"Do not trust {format_name_list(too_long)}: over {MAX_CHROMOSOME_CM} cM is too "
            "long for one chromosome. The usual causes are a wrong --cross, an advanced "
            "intercross, and noisy calls."
        )
    if expected := builder.chromosome_count:
        count = count_chromosomes(np.array([len(rows) for rows in members.values()]), expected)
        if count != expected:
            groups = format_count(count, "large group")
            yield f"Linkage gives {groups}, but --chromosomes is {expected}."
    if builder.has_block_errors:
        yield "Runs of markers share errors, as after imputation, so each counts as one marker."
    for chromosome, letter in ((X_CHROMOSOME, "an X"), (Z_CHROMOSOME, "a Z")):
        if names := [
            name
            for name, rows in members.items()
            if np.median(state.sex_chromosome[rows]) == chromosome
        ]:
            yield f"Mapped as {letter} chromosome: {format_name_list(names)}."
    if builder.cross.kind == OUTBRED and builder.error_rate is not None:
        female, male = (
            sum(map.placements.extra[name][rows].max() for rows in members.values())
            for name in PARENT_COLUMNS
        )
        yield f"The female map has {female:,.0f} cM, and the male map {male:,.0f} cM."
        if builder.data.parent_depths is None and builder.data.inheritance_calls is None:
            yield "Without --parents or --pedigree, female and male may be exchanged in any group."


def _iter_population_notes(findings: PopulationFindings) -> Iterator[str]:
    if findings.small_population_size is not None:
        yield (
            f"With only {findings.small_population_size} individuals, linkage is weak: "
            "a chromosome may come in several groups."
        )
    if findings.has_disjoint_marker_sets:
        yield (
            "Many markers were typed in other individuals than the rest, as on two platforms. "
            "Nothing but markers typed in both sets can order one set among the other, so groups "
            "may be doubled, too long or falsely joined. It is safer to map each set alone."
        )
    if pairs := [" and ".join(names) for names in findings.branch_markers]:
        yield (
            f"Do not trust the order of {format_count(len(pairs), 'group')}, in which markers that "
            f"lie far apart are closely linked ({'; '.join(pairs)}). The usual causes are a "
            "translocation between the parents, two loci that are selected together, and "
            "individuals with A and B swapped at some markers."
        )
    if findings.has_duplicated_groups:
        yield (
            "Pairs of groups have their crossovers in the same individuals, so chromosomes "
            "are mapped twice. Probably about half of the individuals, such as one plate, "
            "have A and B swapped at some markers."
        )
    yield from _iter_heterozygosity_notes(findings)


def _iter_heterozygosity_notes(findings: PopulationFindings) -> Iterator[str]:
    if findings.undercall_rate is not None:
        yield (
            f"{findings.undercall_rate:.0%} of the heterozygotes are called as homozygotes, as "
            "with few reads; the map allows for that."
        )
    if findings.low_f2_heterozygosity is not None:
        yield (
            f"Observed heterozygosity is {findings.low_f2_heterozygosity:.0%}; --cross f2 expects "
            "50%. Use --cross ril for selfed lines, whose map is otherwise too long."
        )
    if findings.high_dh_heterozygosity is not None:
        yield (
            f"Observed heterozygosity is {findings.high_dh_heterozygosity:.0%}; --cross dh expects "
            "0% and treats those calls as missing. Use --cross ril for selfed lines, whose map is "
            "otherwise too long."
        )


def _format_fragment_notes(map: Map) -> list[str]:
    if map.get_model(GeneticMapModel).pieces is None:
        return []
    fragment_ids, joins = get_fragment_ids(map), {}
    for key, rows in map.get_rows_by_group().items():
        if (count := len(np.setdiff1d(fragment_ids[rows], NO_FRAGMENT)) - 1) > 0:
            joins[map.groups[key].name] = count
    listed = [f"{count} in {name}" for name, count in joins.items()]
    summary = ", ".join(listed[:MAX_LISTED_GROUPS] + ["..."] * (len(listed) > MAX_LISTED_GROUPS))
    note = (
        f"The file's map, and not linkage, makes {format_count(sum(joins.values()), 'join')}: "
        f"{summary}. "
        "A false join in the file would look the same, so the review queue lists each. "
        "To go by linkage alone, keep nothing from the file (--keep nothing)."
    )
    return [note] * bool(joins)


def _format_summary_notes(map: Map, flaws: IntArray, excluded: Mapping[str, str]) -> list[str]:
    notes, model, placements = [], map.get_model(GeneticMapModel), map.placements
    if map.threshold is not None:
        notes.append(f"Groups are linked at LOD {map.threshold:g}.")
    if model.error_rate is not None:
        lengths, placed = np.zeros(len(map.groups)), placements.group != UNPLACED
        np.maximum.at(lengths, placements.group[placed], placements.start[placed])
        bin_count = np.count_nonzero(np.bincount(placements.move_group_id + 1)[1:])
        notes.append(
            f"Cross: {CROSS_TYPES[model.cross]}. {bin_count:,} bins over {lengths.sum():,.0f} cM "
            f"({model.map_function.capitalize()}); {model.error_rate:.2%} of the calls are errors."
        )
    else:
        notes.append("Positions within the groups are rough; a full map finds bins, order and cM.")
    counts = enumerate(np.bincount(flaws).tolist())
    if listed := [f"{count:,} {FLAWS[flaw]}" for flaw, count in counts if count and flaw > NOISY]:
        notes.append(f"Markers set aside: {', '.join(listed)}.")
    if excluded:
        reason_counts = Counter(get_reason_category(reason) for reason in excluded.values())
        causes = ", ".join(f"{count} {cause}" for cause, count in reason_counts.items())
        names = ", ".join(
            [*excluded][:MAX_LISTED_INDIVIDUALS]
            + ["..."] * (len(excluded) > MAX_LISTED_INDIVIDUALS)
        )
        notes.append(f"Individuals set aside: {causes} ({names}).")
    return notes
