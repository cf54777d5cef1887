"""Exports of a genetic map: the selection of markers and genotypes for each format."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from workbench.compute.jobs import Job, split_range
from workbench.core.array_types import AnyArray, FloatArray, IntArray, TextArray
from workbench.core.charts import Columns
from workbench.core.datasets import Dataset, to_text_array
from workbench.core.errors import WorkbenchError
from workbench.io.names import deduplicate_names
from workbench.io.table_output import write_table
from workbench.maps.model import NO_ROWS, Map
from workbench.methods.markers.datasets import (
    Genotypes,
    attach_positions,
    encode_bitplanes,
    parse_positions_from_names,
)
from workbench.methods.markers.genetics.crosses import OUTBRED
from workbench.methods.markers.grouping.fragments import split_into_fragments
from workbench.methods.markers.io import outbred_exports, qtl2, writers
from workbench.methods.markers.qc.marker_qc import FLAWS, ON_X
from workbench.methods.markers.review.analysis import GeneticMapContext
from workbench.methods.markers.review.analyzer import MarkerAnalyzer
from workbench.methods.markers.review.imported_map import NO_GENOTYPES_MESSAGE
from workbench.methods.markers.review.tables import (
    CALL_LETTER_ARRAY,
    MARKER_CHUNK_SIZE,
    build_bins_table,
)

MAX_GENERATION = 10  # reported for lines without heterozygous calls


def _create_analyzer(map: Map, datasets: Sequence[Dataset]) -> MarkerAnalyzer:
    if not isinstance(datasets[0], Genotypes):
        raise WorkbenchError(NO_GENOTYPES_MESSAGE)
    return MarkerAnalyzer(map, datasets)


def _require_inbred(context: GeneticMapContext, format_name: str) -> None:
    if context.cross.kind == OUTBRED:
        raise WorkbenchError(
            f"The format {format_name} cannot hold an outbred cross; use loc, rqtl or bins."
        )


def _list_placed_markers(map: Map) -> tuple[IntArray, list[str]]:
    """Return the placed markers in map order, and the group name of each."""
    members = map.get_rows_by_group()
    if not members:
        raise WorkbenchError(f"The map {map.name} has no linkage group.")
    names = [[map.groups[key].name] * len(rows) for key, rows in members.items()]
    markers = np.concatenate(list(members.values()))
    return markers, [name for group_names in names for name in group_names]


def _collect_calls(
    context: GeneticMapContext, map: Map, markers: IntArray, unphased: IntArray = NO_ROWS
) -> writers.CallMatrix:
    """Return the included individuals' calls: `markers` in group phase, then the `unphased`."""
    included = context.get_population(map).included
    phase_flipped = map.placements.extra["phase"] < 0
    blocks = [markers[start:stop] for start, stop in split_range(len(markers), MARKER_CHUNK_SIZE)]
    bitplanes = [
        encode_bitplanes(context.get_phased_calls(block, phase_flipped[block])[:, included])
        for block in blocks
    ]
    bitplanes.append(encode_bitplanes(context.data.unpack_calls(unphased)[:, included]))
    names = map.items[np.concatenate([markers, unphased])]
    return writers.CallMatrix(names, context.data.individuals[included], np.concatenate(bitplanes))


def _select_phenotypes(context: GeneticMapContext, map: Map) -> dict[str, TextArray]:
    included = context.get_population(map).included
    return {name: values[included] for name, values in context.data.phenotypes.items()}


def _collect_corrected_calls(
    map: Map, datasets: Sequence[Dataset], job: Job
) -> tuple[GeneticMapContext, dict[str, AnyArray], IntArray]:
    analyzer = _create_analyzer(map, datasets)
    _list_placed_markers(map)  # raises if there are none
    analyses = analyzer.get_analyses(map, job)
    included = analyzer.context.get_population(map).included
    calls = np.concatenate([analysis.corrected[:, included] for analysis in analyses.values()])
    return analyzer.context, build_bins_table(map, analyses), calls


def build_bin_columns(map: Map, datasets: Sequence[Dataset], job: Job) -> Columns:
    context, table, calls = _collect_corrected_calls(map, datasets, job)
    individuals = context.data.individuals[context.get_population(map).included].tolist()
    headings = deduplicate_names([*table, *individuals])[len(table) :]
    return table | dict(zip(headings, CALL_LETTER_ARRAY[calls.T], strict=True))


def write_rqtl(path: Path, map: Map, datasets: Sequence[Dataset], job: Job) -> None:
    """Include an excluded X chromosome as the file had it, because R/qtl can analyze it."""
    context = (analyzer := _create_analyzer(map, datasets)).context
    markers, groups = _list_placed_markers(map)
    if context.cross.kind == OUTBRED:
        outbred_exports.write_four_way(path, analyzer, map, job)
        return
    on_x = np.flatnonzero(map.placements.flaw == FLAWS[ON_X])
    x_cm = (
        np.nan_to_num(context.data.cm[on_x])
        if len(context.data.cm)
        else np.arange(len(on_x), dtype=float)
    )
    cm = np.concatenate([map.placements.start[markers], x_cm])
    calls = _collect_calls(context, map, markers, on_x)
    writers.write_rqtl(
        path, calls, groups + ["X"] * len(on_x), cm, _select_phenotypes(context, map)
    )


def write_rqtl_bins(path: Path, map: Map, datasets: Sequence[Dataset], job: Job) -> None:
    context, table, corrected = _collect_corrected_calls(map, datasets, job)
    _require_inbred(context, "rqtl-bins")
    individuals = context.data.individuals[context.get_population(map).included]
    calls = writers.CallMatrix(table["name"], individuals, encode_bitplanes(corrected))
    writers.write_rqtl(
        path, calls, table["group"].tolist(), table["cM"], _select_phenotypes(context, map)
    )


def write_qtl2(path: Path, map: Map, datasets: Sequence[Dataset], _: Job) -> None:
    context = _create_analyzer(map, datasets).context
    _require_inbred(context, "qtl2")
    markers, groups = _list_placed_markers(map)
    qtl2.write_bundle(
        path,
        _collect_calls(context, map, markers),
        context.cross.kind,
        groups,
        map.placements.start[markers],
        _select_phenotypes(context, map),
    )


def _collect_group_positions(map: Map) -> dict[str, tuple[TextArray, FloatArray]]:
    placements = map.placements
    return {
        map.groups[key].name: (map.items[placements.item[rows]], placements.start[rows])
        for key, rows in map.get_rows_by_group().items()
    }


def write_mapchart(path: Path, map: Map, _: Sequence[Dataset], __: Job) -> None:
    writers.write_groups(path, _collect_group_positions(map), writers.UNSAFE_CHARACTERS)


def write_joinmap(path: Path, map: Map, _: Sequence[Dataset], __: Job) -> None:
    writers.write_groups(path, _collect_group_positions(map), writers.UNSAFE_JOINMAP_CHARACTERS)


def _estimate_generation(context: GeneticMapContext) -> int:
    """Return the n of the Fn generation with the observed heterozygosity."""
    return min(round(1 - np.log2(context.cross.heterozygosity or 1e-9)), MAX_GENERATION)


def write_mstmap(path: Path, map: Map, datasets: Sequence[Dataset], _: Job) -> None:
    context = _create_analyzer(map, datasets).context
    _require_inbred(context, "mstmap")
    calls = _collect_calls(context, map, _list_placed_markers(map)[0])
    writers.write_mstmap(
        path, calls, context.cross.kind, _estimate_generation(context), context.map_function
    )


def write_loc(path: Path, map: Map, datasets: Sequence[Dataset], job: Job) -> None:
    context = (analyzer := _create_analyzer(map, datasets)).context
    markers, _ = _list_placed_markers(map)
    if context.cross.kind == OUTBRED:
        outbred_exports.write_cp(path, analyzer, map, job)
        return
    calls = _collect_calls(context, map, markers)
    writers.write_loc(path, calls, context.cross.kind, _estimate_generation(context))


def write_allmaps(path: Path, map: Map, datasets: Sequence[Dataset], _: Job) -> None:
    data = attach_positions(datasets)
    markers, groups = _list_placed_markers(split_into_fragments(map) if len(data.bp) else map)
    if len(data.bp) and len(data.chromosome):
        scaffold, bp = data.chromosome[markers], data.bp[markers]
    else:
        scaffold, bp = parse_positions_from_names(data.names[markers])
        bp[:] = bp if np.isfinite(bp).all() else np.nan  # else the names match by accident
    known = np.isfinite(bp) & (scaffold != "")
    if not known.any():
        raise WorkbenchError(
            "ALLMAPS needs each marker's scaffold and base pair. Build the map from a VCF file, "
            "with a table of positions (--positions), or with names such as scaffold7_10432."
        )
    table = {
        "Scaffold ID": scaffold[known],
        "scaffold position": bp[known].astype(np.int64),
        "LG": to_text_array([re.sub(r"[\s:,]", "_", name) for name in groups])[known],
        "genetic position": map.placements.start[markers][known],
    }
    write_table(path, table, "csv")


WRITE_FUNCTIONS: dict[str, Callable[[Path, Map, Sequence[Dataset], Job], None]] = {
    "rqtl": write_rqtl,
    "rqtl-bins": write_rqtl_bins,
    "qtl2": write_qtl2,
    "mapchart": write_mapchart,
    "joinmap": write_joinmap,
    "loc": write_loc,
    "mstmap": write_mstmap,
    "allmaps": write_allmaps,
}
