"""Reading an FPC project: the .fpc text, and the .cor bands beside it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import dropwhile, takewhile
from pathlib import Path

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import (
    IntArray,
)
from workbench.core.datasets import to_text_array
from workbench.core.errors import InputError
from workbench.core.settings import Settings
from workbench.io.input_tracking import record_input
from workbench.io.names import format_name_list
from workbench.io.numbers import parse_number
from workbench.io.paths import get_stem, get_suffix
from workbench.io.text import MAX_TEXT_BYTES, iter_byte_blocks, read_text
from workbench.maps.model import UNPLACED, Group, Map, Placements
from workbench.methods.clones.datasets import MAX_BANDS, Fingerprints
from workbench.methods.clones.io.raw_lanes import RawLanes, to_fingerprints
from workbench.methods.clones.io.records import (
    TaggedLine,
    TaggedRecord,
    collect_clone,
    collect_marker,
    iter_records,
    iter_tagged_lines,
)
from workbench.methods.clones.layout.tiling import TILING_PATH
from workbench.methods.clones.library.annotations import AnnotationCollector
from workbench.plugins.interfaces import Imported, Reader, combine_imports

COR_DTYPE = np.dtype(">u2")
HEADER_CHARACTERS = 100_000  # the header's comments are sought within this prefix
BURIAL_TAG = "_match_to_"
_MAP = re.compile(r'(?i)map\s+"ctg(\d{1,9})"\s+ends\s+(left|right)\s+(\S+).*')
_BANDS = re.compile(r"(?i)bands\s+(\d{1,12})\s+(\d{1,12})")


@dataclass
class _FpcClone:
    line: int
    text: str  # the whole record, for writing it back
    contig: int = 0
    ends: dict[str, float] = field(default_factory=dict)
    gel: str = ""
    lanes: list[tuple[int, int]] = field(default_factory=list)  # first band, from 1, and count
    parent: str = ""
    status: str = ""


def _detect_format(path: Path, head: str) -> float:
    if re.search(r"(?mi)^[ \t]*//\s*fpc project", head):
        return 1
    return 0.5 if get_suffix(path) == ".fpc" else 0


def _read_projects(paths: Sequence[Path], _: Settings, job: Job) -> Imported:
    return combine_imports(_read_project(path, job) for path in paths)


def _read_project(path: Path, job: Job) -> Imported:
    text = read_text(path)
    top = dropwhile(lambda line: not _is_comment(line), iter_tagged_lines(text[:HEADER_CHARACTERS]))
    header = [line.text for line in takewhile(_is_comment, top)]
    lines, collector = iter_tagged_lines(text), AnnotationCollector()
    clones: dict[str, _FpcClone] = {}
    markers: dict[str, str] = {}
    body = takewhile(lambda line: line.tag != "contigdata", lines)
    for record in iter_records((line for line in body if line.tag != "markerdata"), path):
        job.raise_if_cancelled()
        if record.is_marker:
            collect_marker(record, collector, path)
            markers[record.name] = _format_record(record)
        elif record.name in clones:
            raise InputError(path, f"a second clone is named {record.name}", record.number)
        else:
            collect_clone(record, collector)
            clones[record.name] = _parse_clone(record, path)
    _require_complete(path, text, header, len(clones))
    contigs, cor = _parse_contigs(lines), _read_cor(path)
    data = to_fingerprints(
        [path],
        _extract_lanes(path, clones, cor),
        gels=to_text_array([clone.gel for clone in clones.values()]),
        insert_kb=_to_kilobases(_parse_setting(header, "AvgInsert")),
        tolerance=_parse_setting(header, "Tol"),
        gel_length=_parse_setting(header, "Gel"),
        buried_in={name: clone.parent for name, clone in clones.items() if clone.parent},
        sequencing={name: clone.status for name, clone in clones.items() if clone.status},
        source_details={
            "fpc_header": header,
            "fpc_clones": to_text_array([clone.text for clone in clones.values()]),
            "fpc_markers": markers,
            "fpc_contigs": {str(key): [line.text for line in contigs[key]] for key in contigs},
            "fpc_cor": np.empty(0, np.uint16) if cor is None else cor,
        },
        **collector.to_fields(),
    )
    map = _create_map(data, clones, contigs).replace(
        kb_per_unit=_to_kilobases(_parse_setting(header, "AvgBand"))
    )
    return Imported((data,), (map,) if map.groups else (), tuple(_iter_notes(path, clones, cor)))


def _is_comment(line: TaggedLine) -> bool:
    return line.tag.startswith("//")


def _format_record(record: TaggedRecord) -> str:
    return "\n".join([f'{record.kind} : "{record.name}"', *(line.text for line in record.lines)])


def _parse_setting(header: list[str], name: str) -> float | None:
    match = re.search(rf"(?i)\s{name}\s+([\d.]+)\b", " ".join(header[1:]))
    return (parse_number(match[1]) or None) if match else None


def _to_kilobases(bases: float | None) -> float | None:
    return bases and bases / 1000


def _require_complete(path: Path, text: str, header: list[str], clone_count: int) -> None:
    """Raise if the file is truncated. Header counts alone do not decide: they are often stale."""
    stated_count = _parse_setting(header, "Clones") or 0
    if clone_count < stated_count and not re.search(r"(?mi)^[ \t]*(markerdata|contigdata)", text):
        cause = (
            f"the file ends after {clone_count:,} of {stated_count:,.0f} clones; it may be cut off"
        )
        raise InputError(path, cause, text.count("\n") + 1)


def _parse_clone(record: TaggedRecord, path: Path) -> _FpcClone:
    clone = _FpcClone(record.number, _format_record(record))
    for line in record.lines:
        if line.tag == "map":
            match = _MAP.fullmatch(line.text)
            if not match or (position := parse_number(match[3])) is None:
                raise InputError(
                    path, 'expected a line such as Map "ctg1" Ends Left 9.000', line.number
                )
            clone.contig, clone.ends[match[2].lower()] = int(match[1]), position
        elif line.tag == "bands":
            if not (match := _BANDS.fullmatch(line.text)):
                raise InputError(path, "expected a line such as Bands 4386 24", line.number)
            clone.lanes.append((int(match[1]), int(match[2])))
        elif line.tag == "gel_number":
            clone.gel = clone.gel or line.value
        elif line.tag == "shotgun" and line.words:
            clone.status = line.words[-1].upper()
        elif BURIAL_TAG in line.tag:
            clone.parent = line.value
    if clone.contig and (len(clone.ends) < 2 or clone.ends["left"] > clone.ends["right"] + 1):
        raise InputError(path, f"{record.name} needs a left end and then a right", record.number)
    return clone


def _parse_contigs(lines: Iterator[TaggedLine]) -> dict[int, list[TaggedLine]]:
    contigs: dict[int, list[TaggedLine]] = {}
    entry: list[TaggedLine] = []
    for line in lines:
        if match := re.fullmatch(r"ctg(\d{1,9})", line.tag):
            entry = contigs.setdefault(int(match[1]), [])
        entry.append(line)
    return contigs


def _read_cor(path: Path) -> IntArray | None:
    names = (f"{get_stem(path)}.cor".lower() + extension for extension in ("", ".gz"))
    siblings = {sibling.name.lower(): sibling for sibling in path.parent.iterdir()}
    exact = path.with_name(f"{get_stem(path)}.cor")
    cor = (
        exact
        if exact.exists()
        else next(filter(None, (siblings.get(name) for name in names)), None)
    )
    if cor is None:
        return None
    record_input(cor)
    if cor.stat().st_size > MAX_TEXT_BYTES:
        raise InputError(cor, f"it holds more than the limit of {MAX_TEXT_BYTES >> 30} GB")
    # Bands can spell the signature of a compressed file, so here the suffix decides.
    data = b"".join(iter_byte_blocks(cor)) if cor.suffix.lower() == ".gz" else cor.read_bytes()
    if len(data) % COR_DTYPE.itemsize:
        raise InputError(cor, "it has an odd number of bytes, so it is cut off or no .cor file")
    return np.frombuffer(data, COR_DTYPE).astype(np.uint16)


def _extract_lanes(path: Path, clones: dict[str, _FpcClone], cor: IntArray | None) -> RawLanes:
    if cor is None:
        return RawLanes(list(clones), np.empty(0, np.int32), np.empty(0))
    for name, clone in clones.items():
        for first, count in clone.lanes:
            if count and not 1 <= first <= len(cor) + 1 - count:
                cause = f"the bands of {name} lie outside the {len(cor):,} bands of the .cor file"
                raise InputError(path, cause, clone.line)
            if count > MAX_BANDS:
                cause = f"{name} has over the limit of {MAX_BANDS:,} bands"
                raise InputError(path, cause, clone.line)
    spans = [clone.lanes[0] if clone.lanes else (1, 0) for clone in clones.values()]
    values = np.concatenate([cor[:0], *(cor[first - 1 :][:count] for first, count in spans)])
    owners = np.arange(len(spans), dtype=np.int32).repeat([count for _, count in spans])
    descending = (values[1:] < values[:-1]) & (owners[1:] == owners[:-1])
    if len(np.unique(owners[1:][descending])) > len(clones) / 2:
        cause = "most clones' bands do not ascend, so the .cor file is not this project's"
        raise InputError(path, cause)
    return RawLanes(list(clones), owners, values)


def _create_map(
    data: Fingerprints, clones: dict[str, _FpcClone], contigs: dict[int, list[TaggedLine]]
) -> Map:
    """Return the imported map. FPC's right end is a clone's last band; ours is one past it."""
    numbers = sorted({clone.contig for clone in clones.values()} - {0})
    keys = {contig: key for key, contig in enumerate(numbers)}
    ends = [clone.ends if clone.contig else {} for clone in clones.values()]
    tiles = tuple(name for name, status in data.sequencing.items() if status == "TILE")
    return Map(
        name=f"{data.name} (FPC)",
        method="clones",
        datasets=(data.id,),
        items=data.names,
        placements=Placements.from_columns(
            len(data),
            group=[keys.get(clone.contig, UNPLACED) for clone in clones.values()],
            start=[clone_ends.get("left", np.nan) for clone_ends in ends],
            end=[clone_ends.get("right", np.nan) + 1 for clone_ends in ends],
        ),
        groups={
            key: _create_group(contig, contigs.get(contig, [])) for contig, key in keys.items()
        },
        unit="bands",
        remarks=dict(data.remarks),
        selections={TILING_PATH: tiles} if tiles else {},
    )


def _create_group(contig: int, lines: list[TaggedLine]) -> Group:
    remark = "\n".join(line.value for line in lines if line.tag == "user_remark")
    return Group(f"ctg{contig}", remark=remark, details={"fpc": [line.text for line in lines]})


def _iter_notes(path: Path, clones: dict[str, _FpcClone], cor: IntArray | None) -> Iterator[str]:
    if cor is None:
        yield (
            f"There is no {get_stem(path)}.cor beside {path.name}, so the clones have no bands: "
            "the map can be viewed and edited, but not rebuilt from its bands."
        )
    elif repeated := [name for name, clone in clones.items() if len(clone.lanes) > 1]:
        names = format_name_list(repeated)
        yield f"The first gel is used for the clones that have several: {names}."


READER = Reader(
    "fpc",
    "FPC project (.fpc, with its .cor)",
    (".fpc",),
    _detect_format,
    _read_projects,
    sidecar_suffixes=(".cor",),
)
