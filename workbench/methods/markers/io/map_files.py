"""Finished maps as MapChart, JoinMap and MSTmap write them: groups of names and cM."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.arrays import encode_names
from workbench.core.datasets import to_text_array
from workbench.core.errors import InputError
from workbench.core.settings import Settings
from workbench.io.column_checks import require_unique_names
from workbench.io.numbers import parse_number
from workbench.io.paths import describe_sources
from workbench.io.text import read_text
from workbench.maps.model import UNPLACED, Group, Map, Placements
from workbench.methods.markers.datasets import MarkerPositions
from workbench.plugins.interfaces import Imported
from workbench.serialization.shapes import MAX_MAGNITUDE

GROUP_LINE = re.compile(r'^[ \t]*(?:group|chrom)[ \t]+(?:"([^"\n]+)"|([^\s;]+))', re.I | re.M)
LOCUS_LINE = re.compile(r'\s*(?:"([^"]+)"|(\S+))\s*(\S*)')
OTHER_SECTIONS = ("qtls", "segments", "graphs")


def detect_format(path: Path, head: str) -> float:
    match = GROUP_LINE.search(head)
    following = [line.split() for line in head[match.end() :].split("\n")[1:20]] if match else []
    rows = [words for words in following if words and not words[0].startswith(";")]
    return (
        0.7
        if any(len(words) > 1 and parse_number(words[1]) is not None for words in rows[:3])
        else 0
    )


def read_maps(paths: Sequence[Path], _: Settings, __: Job) -> Imported:
    datasets = tuple(map(_read_positions, paths))
    return Imported(datasets, tuple(map(build_imported_map, datasets)))


def _read_positions(path: Path) -> MarkerPositions:
    group, in_group, rows = "", False, []
    for line, text in enumerate(read_text(path).split("\n"), 1):
        text = text.partition(";")[0].strip()
        if match := GROUP_LINE.match(text):
            group, in_group = match[1] or match[2], True
        elif text.lower().split()[:1] in ([name] for name in OTHER_SECTIONS):
            in_group = False
        elif in_group and (match := LOCUS_LINE.match(text)):
            name, position = match[1] or match[2], parse_number(match[3])
            if position is None or abs(position) > MAX_MAGNITUDE:
                raise InputError(path, f"{name} has no position in cM", line)
            rows.append((line, name, group, position))
    if not rows:
        raise InputError(path, "it has no group with markers")
    lines, names, groups, positions = zip(*rows, strict=True)
    require_unique_names(path, names, lines, "marker")
    return MarkerPositions(
        **describe_sources(path),
        names=to_text_array(names),
        chromosome=to_text_array(groups),
        cm=np.array(positions),
    )


def build_imported_map(data: MarkerPositions) -> Map:
    """Return the map that `data` describes. A marker without cM is unplaced."""
    keys: dict[str, int] = {}
    placed, (group, bins) = np.isfinite(data.cm), np.full((2, len(data)), UNPLACED)
    group[placed] = encode_names(data.chromosome[placed].tolist(), keys)
    positions = np.column_stack([group, data.cm])[placed]
    bins[placed] = np.unique(positions, axis=0, return_inverse=True)[1]
    return Map(
        name=data.name,
        method="markers",
        datasets=(data.id,),
        items=data.names,
        placements=Placements.from_columns(
            len(data), group=group, start=data.cm, end=data.cm, move_group_id=bins
        ),
        groups={key: Group(name) for name, key in keys.items()},
        unit="cM",
    )
