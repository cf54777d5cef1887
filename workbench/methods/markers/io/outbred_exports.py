"""Exports of an outbred map, with the markers' inferred segregation types and phases."""

from pathlib import Path

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import IntArray
from workbench.core.errors import WorkbenchError
from workbench.io.atomic_writes import replace_atomically
from workbench.maps.model import Map
from workbench.methods.markers.io import writers
from workbench.methods.markers.ordering.marker_fits import ALLOWED_RATIO
from workbench.methods.markers.review.analyzer import MarkerAnalyzer

# R/qtl's code for each set of states, whose bits are ac, ad, bc and bd.
FOUR_WAY_CODES = {
    1: 1,
    4: 2,
    2: 3,
    8: 4,
    3: 5,
    12: 6,
    5: 7,
    10: 8,
    9: 9,
    6: 10,
    14: 11,
    11: 12,
    13: 13,
    7: 14,
}
# JoinMap's segregation type and phase, with the call for each set of states.
CP_TYPES = {
    "<lmxll>\t{0-}": {3: "ll", 12: "lm"},
    "<nnxnp>\t{-0}": {5: "nn", 10: "np"},
    "<hkxhk>\t{00}": {1: "hh", 6: "hk", 8: "kk", 7: "h-", 14: "k-"},
    "<hkxhk>\t{01}": {2: "hh", 9: "hk", 4: "kk", 11: "h-", 13: "k-"},
    "<abxcd>\t{00}": {1: "ac", 2: "ad", 4: "bc", 8: "bd"},
}


def _collect_state_sets(analyzer: MarkerAnalyzer, map: Map, job: Job) -> tuple[IntArray, IntArray]:
    """Return the placed markers, and the phased states [marker, individual] that calls allow."""
    population, analyses = (
        analyzer.context.get_population(map),
        analyzer.get_analyses(map, job).values(),
    )
    parts = []
    for analysis in analyses:
        calls = population.encode_calls(analysis.markers, analysis.phases)[
            :, :, population.included
        ]
        allowed = calls > ALLOWED_RATIO * calls.max(1, keepdims=True)
        parts.append(np.packbits(allowed, axis=1, bitorder="little")[:, 0])
    return np.concatenate([analysis.markers for analysis in analyses]), np.concatenate(parts)


def write_four_way(path: Path, analyzer: MarkerAnalyzer, map: Map, job: Job) -> None:
    markers, states = _collect_state_sets(analyzer, map, job)
    data, included = analyzer.context.data, analyzer.context.get_population(map).included
    codes = np.array([str(FOUR_WAY_CODES.get(mask, "-")) for mask in range(16)])
    blank = [""] * (1 + len(data.phenotypes))
    header = [
        ["id", *data.phenotypes, *map.items[markers].tolist()],
        [*blank, *(map.groups[key].name for key in map.placements.group[markers].tolist())],
        [*blank, *(f"{cm:.4f}" for cm in map.placements.start[markers])],
    ]
    with replace_atomically(path) as temporary, temporary.open("wb") as out:
        out.writelines(writers.format_csv_row(row) + b"\n" for row in header)
        for column, individual in enumerate(np.flatnonzero(included)):
            labels = [
                values[individual] or "-"
                for values in (data.individuals, *data.phenotypes.values())
            ]
            out.write(
                writers.format_csv_row(labels)
                + ",".join(["", *codes[states[:, column]]]).encode()
                + b"\n"
            )


def write_cp(path: Path, analyzer: MarkerAnalyzer, map: Map, job: Job) -> None:
    """Each marker gets the type that represents most of its calls; the others are missing."""
    context = analyzer.context
    if len(context.data.family_names) > 1:
        raise WorkbenchError("A JoinMap file holds one family, and this map has several; use rqtl.")
    markers, states = _collect_state_sets(analyzer, map, job)
    tables = np.array(
        [[calls.get(mask, "--") for mask in range(16)] for calls in CP_TYPES.values()]
    )
    best_types = np.argmax([(table != "--")[states].sum(1) for table in tables], axis=0)
    names = writers.sanitize_names(map.items[markers].tolist(), writers.UNSAFE_JOINMAP_CHARACTERS)
    individuals = writers.sanitize_names(
        context.data.individuals[context.get_population(map).included].tolist()
    )
    with replace_atomically(path) as temporary, temporary.open("w", encoding="utf-8") as out:
        out.write(
            f"name = population\npopt = CP\nnloc = {len(names)}\nnind = {len(individuals)}\n\n"
        )
        for name, kind, row in zip(names, best_types, states, strict=True):
            out.write("\t".join([name, list(CP_TYPES)[kind], *tables[kind][row]]) + "\n")
        out.write("\n".join(["", "individual names:", *individuals, ""]))
