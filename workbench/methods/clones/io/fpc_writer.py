"""Writing an FPC project. Imported lines that are still valid are written unchanged."""

import re
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import (
    IntArray,
)
from workbench.core.datasets import Dataset
from workbench.core.errors import WorkbenchError
from workbench.io.atomic_writes import replace_atomically
from workbench.maps.model import UNPLACED, Map
from workbench.methods.clones.datasets import CloneAnnotations, CloneMarker, Fingerprints
from workbench.methods.clones.io.fpc_reader import BURIAL_TAG, COR_DTYPE
from workbench.methods.clones.io.records import REMARK_TAGS, TaggedLine, iter_tagged_lines
from workbench.methods.clones.layout.burying import UNBURIED, bury_clones
from workbench.methods.clones.layout.scale import compute_insert_size
from workbench.methods.clones.layout.tiling import TILING_PATH
from workbench.methods.clones.library.annotations import AnnotationCollector
from workbench.methods.clones.library.merging import merge_datasets
from workbench.plugins.interfaces import Writer

MAX_BAND_VALUE = np.iinfo(COR_DTYPE).max
MULTIPLIERS = (1000, 100, 30, 10, 1, 0.1, 0.01, 0.001, 0.0001, 0.00001)
CHANNEL_GAP = 50  # .cor units, so that no tolerance reaches from one dye to the next
DEFAULT_TOLERANCE, DEFAULT_BAND_BP, DEFAULT_INSERT_BP = 7, 4096, 150_000  # FPC's defaults
TOLERANCE_SDS, SAMPLE_BANDS = 3.2, 100_000  # the tolerance in band SDs; bands sampled for the SD


def _write_project(path: Path, map: Map, datasets: Sequence[Dataset], job: Job) -> None:
    project = _FpcFormatter(map, [data for data in datasets if isinstance(data, CloneAnnotations)])
    cor, cor_path = project.cor, path.with_suffix(".cor")
    if cor_path == path:
        raise WorkbenchError(f"{path.name} is the name of the bands' file; choose another suffix.")
    with ExitStack() as stack:
        text_path = stack.enter_context(replace_atomically(path))
        with text_path.open("w", encoding="utf-8", newline="\n") as out:
            for paragraph in project.iter_paragraphs(path.stem):
                job.raise_if_cancelled()
                out.write("\n".join(paragraph) + "\n")
        if len(cor):
            stack.enter_context(replace_atomically(cor_path)).write_bytes(
                cor.astype(COR_DTYPE).tobytes()
            )


def _choose_multiplier(data: Fingerprints) -> float:
    largest = float(data.bands.max(initial=0))
    is_integral = (data.bands == data.bands.round()).all()
    max_value = (MAX_BAND_VALUE + CHANNEL_GAP) // len(data.channel_names) - CHANNEL_GAP
    return next(
        factor
        for factor in MULTIPLIERS
        if largest * factor <= max_value and (factor <= 1 or not is_integral)
    )


def _compute_tolerance(map: Map, data: Fingerprints) -> int:
    """Return the tolerance in the .cor file's unit, from the fitted band SD."""
    from workbench.methods.clones.schema import CloneMapModel

    if not map.model:
        return DEFAULT_TOLERANCE
    axis = map.get_model(CloneMapModel).band_noise.axis
    bands = axis.to_units(
        axis.concatenate_channels(data.bands[:SAMPLE_BANDS], data.channels[:SAMPLE_BANDS])
    )
    return round(
        TOLERANCE_SDS * float(np.median(axis.get_band_sd(bands))) * _choose_multiplier(data)
    )


def _encode_bands(data: Fingerprints) -> IntArray:
    """Scale the values and offset the channels, because FPC has integers and one channel."""
    factor = _choose_multiplier(data)
    step = np.float32(np.ceil(float(data.bands.max(initial=0)) * factor) + CHANNEL_GAP)
    return (np.round(data.bands * factor) + step * data.channels).astype(np.uint16)


def _quote_text(text: str) -> str:
    return '"' + " ".join(text.replace('"', "'").split()) + '"'


def _sanitize_tag(text: str) -> str:
    return re.sub(r"\W", "_", text, flags=re.ASCII)


class _FpcFormatter:
    def __init__(self, map: Map, datasets: list[CloneAnnotations]) -> None:
        self.map = map
        self.imported = not map.provenance.recipe
        lanes = [data for data in datasets if isinstance(data, Fingerprints)]
        self.data = merge_datasets(lanes)
        self.first = lanes[0]
        self.details = self.first.source_details
        self.has_original_cor = len(lanes) == 1 and "fpc_cor" in self.details
        self.cor = self.details["fpc_cor"] if self.has_original_cor else _encode_bands(self.data)
        self.clone_indices = {name: clone for clone, name in enumerate(self.data.names.tolist())}
        self.annotations = self._collect_annotations(datasets)
        self.hits = defaultdict(list)
        for clone, marker in self.annotations.hits:
            self.hits[clone].append(marker)
        self.contig_numbers = _assign_contig_numbers(map)
        self.parents = bury_clones(map, datasets)
        self.tiles = set(map.selections.get(TILING_PATH, ()))
        self.now = now = time.localtime()
        stamp = f"{now.tm_year - 1900} {now.tm_mon} {now.tm_mday} {now.tm_hour} {now.tm_min}"
        self.dates = [f"Creation_date {stamp}", f"Modified_date {stamp}"]

    def _collect_annotations(self, datasets: list[CloneAnnotations]) -> AnnotationCollector:
        collector = AnnotationCollector()
        for data in datasets:
            collector.add_dataset(data)
        if self.imported:  # the map holds the file's remarks, with the curator's edits
            collector.remarks.clear()
        for clone, text in self.map.remarks.items():
            collector.merge_remarks(clone, text)
        return collector

    def iter_paragraphs(self, name: str) -> Iterator[list[str]]:
        yield [*self._format_header(name), "  "]
        for item, clone in enumerate(self.map.items.tolist()):
            yield [*self._format_clone(item, clone), "  "]
        yield ["Markerdata", ""]
        for marker_name, marker in self.annotations.markers.items():
            yield [*self._format_marker(marker_name, marker), ""]
        contigs = self._format_contigs()
        yield [f"Contigdata {max(contigs, default=0)}", ""]
        yield from (contigs[number] for number in sorted(contigs))

    def _format_header(self, name: str) -> list[str]:
        map, data, cor = self.map, self.data, self.cor
        counts = len(map.groups), len(map.items), len(self.annotations.markers), len(cor)
        band = round(1000 * map.kb_per_unit) if map.kb_per_unit else DEFAULT_BAND_BP
        insert = (
            round(1000 * (compute_insert_size(map) or data.insert_kb or 0)) or DEFAULT_INSERT_BP
        )
        gel = int(np.ptp(cor)) + 1 if len(cor) else 3300
        lines = self.details.get("fpc_header") or [
            "",
            time.strftime("// 8.5.1  Date: %H:%M %a %d %b %Y  User: workbench", self.now),
            "// Contigs 0  Clones 0  Markers 0  Bands 0",
            f"// Framework Map Label Chromosome Abbrev Chr Genome 0 AvgBand 0  AvgInsert {insert}",
            f"// Configure 429 Tol {_compute_tolerance(map, data)} Cut 1e-12 Apx 0.100"
            f" Gel {gel} End 15 Kill -1 Bad 15 Best 10 Log 0 Std 1 Page 3000 Match 2",
            "// CpM Off 50 1 0 0 TBL 1 1e-11 2 1e-10 3 1e-09",
            "// Build 1/1/70 0:0 Cut 1e-12 Off 50 1 0 0 TBL 1 1e-11 2 1e-10 3 1e-09",
            f"// Clip(0 {max(cor.max(initial=0), 4600)}) MinMax(0 65535) DQer(5,1)",
        ]
        text = "\n".join(line for line in lines if line and "fpc project" not in line.lower())
        values = dict(zip(("Contigs", "Clones", "Markers", "Bands"), counts, strict=True))
        for word, value in (values | {"AvgBand": band}).items():
            if value or word != "Bands":
                text = re.sub(rf"\b{word}\s+\d+", f"{word} {value}", text, count=1)
        return [f"// fpc project {'_'.join(name.split())}", *text.splitlines()]

    def _format_clone(self, item: int, name: str) -> list[str]:
        clone, records = self.clone_indices[name], self.details.get("fpc_clones", ())
        opening_line, *original = iter_tagged_lines(
            records[clone] if clone < len(records) else f'BAC : "{name}"'
        )
        listed_markers = {line.value for line in original if line.tag.startswith("positive_")}
        rewritten = ("map", "gel_number", "bands", "shotgun", *REMARK_TAGS)
        other_lines = [
            line.text
            for line in original
            if line.tag not in rewritten and BURIAL_TAG not in line.tag
        ]
        return [
            opening_line.text,
            *self._format_position(item, original),
            *self._format_bands(clone, original),
            *self._format_burial(item, original),
            *self._format_status(name, original),
            *_format_remarks(self.annotations.remarks.get(name, ()), original),
            *(
                f"Positive_{_sanitize_tag(self.annotations.markers[marker].type)} "
                f"{_quote_text(marker)}"
                for marker in self.hits.get(name, ())
                if marker not in listed_markers
            ),
            *(other_lines if original else self.dates),
        ]

    def _format_position(self, item: int, original: list[TaggedLine]) -> list[str]:
        placements, row = self.map.placements, self.map.best_rows[item]
        group = int(placements.group[row])
        if group == UNPLACED:
            return []
        left, right = float(placements.start[row]), float(placements.end[row]) - 1
        if not self.imported or self.map.groups[group].edited:
            left, right = round(left), max(round(left), round(right))
        former = re.search(r"(?i) Oldctg \d+", " ".join(x.text for x in original if x.tag == "map"))
        tag = f'Map "ctg{self.contig_numbers[group]}" Ends'
        return [f"{tag} Left {left:.3f}", f"{tag} Right {right:.3f}{former[0] if former else ''}"]

    def _format_bands(self, clone: int, original: list[TaggedLine]) -> list[str]:
        if self.has_original_cor:
            return [line.text for line in original if line.tag in ("gel_number", "bands")]
        gel = self.data.gels[clone] if len(self.data.gels) else ""
        lane = self.data.get_lane_slice(clone)
        return [
            f"Gel_number    {'_'.join(gel.split()) or 0}",
            f"Bands  {lane.start + 1} {lane.stop - lane.start}",
        ]

    def _format_burial(self, item: int, original: list[TaggedLine]) -> list[str]:
        if self.parents[item] == UNBURIED:
            return []
        parent = self.map.items[self.parents[item]]
        kept = [line.text for line in original if BURIAL_TAG in line.tag and line.value == parent]
        return kept or [f'Approximate_match_to_cosmid "{parent}"']

    def _format_status(self, name: str, original: list[TaggedLine]) -> list[str]:
        lines = [line.text for line in original if line.tag == "shotgun"]
        if name in self.tiles:
            return lines or ["Shotgun NONE TILE"]
        dropped = TILING_PATH in self.map.selections
        return [line for line in lines if not (dropped and line.upper().endswith("TILE"))]

    def _format_marker(self, name: str, marker: CloneMarker) -> list[str]:
        text = self.details.get("fpc_markers", {}).get(name, "")
        if text and marker == self.first.markers[name]:
            return text.split("\n")
        lines = [f"Marker_{_sanitize_tag(marker.type)} : {_quote_text(name)}"]
        if marker.chromosome:
            lines.append(f"Anchor_bin {_quote_text(marker.chromosome)}")
        if marker.position is not None:
            lines.append(f"Anchor_pos {marker.position:.12g} {'F' if marker.framework else 'P'}")
        return [*lines, *_format_remarks(marker.remarks, []), *self.dates]

    def _format_contigs(self) -> dict[int, list[str]]:
        now = self.now
        imported = self.details.get("fpc_contigs", {}) if self.imported else {}
        stamp = f"{now.tm_mday}/{now.tm_mon}/{now.tm_year - 1900} {now.tm_hour}:{now.tm_min:02d}"
        contigs = {0: imported["0"]} if "0" in imported else {}
        for key, group in self.map.groups.items():
            number = self.contig_numbers[key]
            blank = [f"Ctg {stamp} Ok  -1 #", 'Chr_remark "" Pos  -1.000']
            first, *original = iter_tagged_lines("\n".join(group.details.get("fpc") or blank))
            named = [] if group.name == f"ctg{number}" else [f"Named {group.name}"]
            remark = "; ".join([*named, *group.remark.splitlines()])
            contigs[number] = [
                f"Ctg{number}{first.text[len(first.tag) :]}",
                *(line.text for line in original if line.tag == "chr_remark"),
                *_format_remarks([remark], original, "User_remark"),
                *(line.text for line in original if line.tag not in ("chr_remark", "user_remark")),
            ]
        return contigs


def _format_remarks(
    remarks: Sequence[str], original: list[TaggedLine], tag: str = "Remark"
) -> list[str]:
    tags = REMARK_TAGS if tag == "Remark" else (tag.lower(),)
    unused, lines = [line for line in original if line.tag in tags], []
    for remark in filter(None, remarks):
        same = next((line for line in unused if line.value == remark), None)
        if same:
            unused.remove(same)
        lines.append(same.text if same else f"{tag} {_quote_text(remark)}")
    return lines


def _assign_contig_numbers(map: Map) -> dict[int, int]:
    """Number the contigs as FPC requires: ctg7 keeps 7, and others get the next free number."""
    names = {
        key: re.fullmatch(r"ctg([1-9]\d{0,5})", group.name) for key, group in map.groups.items()
    }
    numbers = {key: int(match[1]) for key, match in names.items() if match}
    others = [key for key in names if key not in numbers]
    first = max(numbers.values(), default=0) + 1
    return numbers | {key: number for number, key in enumerate(others, first)}


WRITER = Writer(
    "fpc", "FPC project (.fpc and .cor)", (".fpc",), _write_project, sidecar_suffixes=(".cor",)
)
