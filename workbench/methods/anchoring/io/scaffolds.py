"""Writers of the finished scaffolds: AGP 2.1, FASTA, and a chain file from the contigs."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from workbench.compute.jobs import Job, split_range
from workbench.core.array_types import IntArray
from workbench.core.datasets import Dataset
from workbench.core.errors import WorkbenchError
from workbench.io.atomic_writes import replace_atomically
from workbench.maps.model import Map
from workbench.methods.anchoring.datasets import AgpScaffolds, ContigSequences
from workbench.methods.anchoring.evidence.registry import EVIDENCE_KINDS
from workbench.methods.anchoring.ordering.spacing import UNKNOWN_GAP_BP, UNSPANNED, compute_spacing
from workbench.methods.anchoring.result import layouts
from workbench.methods.anchoring.result.anchoring_result import AnchoringResult
from workbench.sequences import fasta
from workbench.sequences.fasta import WRITE_CHUNK_BASES, reverse_complement

AGP_ORIENTATIONS = {1: "+", -1: "-", 0: "?"}
UNLINKED_GAP_FIELDS = "contig", "no", "na"  # ends a scaffold within an object

# The names of two neighbours -> the size and `gap_fields` of the gap between them.
ImportedGaps = dict[frozenset[str], tuple[int, tuple[str, ...]]]


class ScaffoldComponent(NamedTuple):
    """A contig range in a scaffold. Positions are 0-based, and ends are exclusive."""

    item: int
    start: int
    end: int
    strand: int
    offset: int = 0  # in its scaffold
    gap: int = 0  # on its left
    gap_fields: tuple[str, ...] = ()  # that gap's AGP columns 5 and 7 to 9

    @property
    def scaffold_end(self) -> int:
        return self.offset + self.end - self.start


class Scaffold(NamedTuple):
    name: str
    components: list[ScaffoldComponent]

    @property
    def length(self) -> int:
        return self.components[-1].scaffold_end


def build_scaffolds(map: Map, datasets: Sequence[Dataset]) -> list[Scaffold]:
    """Return scaffolds that hold every base once. Gaps come from the maps, not the placements."""
    result, used_names = map.get_model(AnchoringResult), set(map.items.tolist())
    imported_gaps = _index_imported_gaps(datasets)
    scaffolds = [
        Scaffold(
            _reserve_name("_".join(map.groups[key].name.split()), used_names),
            _build_components(map, rows, result, imported_gaps),
        )
        for key, rows in map.get_rows_by_group().items()
    ]
    unplaced = layouts.extract_layout(map, layouts.list_unplaced_rows(map), result.breakpoints)
    for item, start, end in zip(
        *(column.tolist() for column in (unplaced.item, unplaced.start, unplaced.end)), strict=True
    ):
        name = str(map.items[item])
        if end - start < result.links.lengths[item]:
            name = f"{name}_{start + 1}-{end}"
        else:  # NCBI objects to an object that is named as its component
            name = f"{layouts.UNPLACED_PREFIX}{name}"
        component = ScaffoldComponent(item, start, end, 1)
        scaffolds.append(Scaffold(_reserve_name(name, used_names), [component]))
    return scaffolds


def _reserve_name(name: str, used_names: set[str]) -> str:
    name = name.lstrip("#>") or "scaffold"
    while name in used_names:
        name += "_"
    used_names.add(name)
    return name


def _index_imported_gaps(datasets: Sequence[Dataset]) -> ImportedGaps:
    """Return the gaps of the imported AGP files. One of AGP 1.1, without evidence, is omitted."""
    gaps: ImportedGaps = {}
    for data in datasets:
        if isinstance(data, AgpScaffolds):
            for right in (np.flatnonzero(np.diff(data.scaffold) == 0) + 1).tolist():
                if len(fields := tuple(data.gap_fields[right].split("\t"))) == 4:
                    gaps[frozenset(data.contig[right - 1 : right + 1])] = data.gap_bp[right], fields
    return gaps


def _build_components(
    map: Map, rows: IntArray, result: AnchoringResult, imported_gaps: ImportedGaps
) -> list[ScaffoldComponent]:
    """A contig of unknown orientation is a scaffold by itself, as NCBI requires for "?"."""
    links, names = result.links, map.names(rows)
    layout = layouts.extract_layout(map, rows, result.breakpoints)
    spacing, strand = compute_spacing(links, layout), map.placements.strand[rows]
    gap_fields: list[tuple[str, ...]] = [()]
    for right in range(1, len(rows)):
        gap, group = spacing.gaps[right], spacing.group[right]
        kind = None if group == UNSPANNED else EVIDENCE_KINDS[links.get_source(group).kind]
        fields: tuple[str, ...] = (
            "U" if gap == UNKNOWN_GAP_BP else "N",
            "scaffold",
            "yes",
            kind.agp_linkage if kind else "map",
        )
        imported = imported_gaps.get(frozenset(names[right - 1 : right + 1]))
        if imported and imported[0] == gap:
            fields = imported[1]
        if fields[2] == "yes" and not strand[right - 1 : right + 1].all():
            fields = fields[0], *UNLINKED_GAP_FIELDS
        gap_fields.append(fields)
    offset = layout.assign_offsets(spacing.gaps).offset.astype(np.int64)
    columns = (layout.item, layout.start, layout.end, strand, offset, spacing.gaps)
    cells = zip(*(column.tolist() for column in columns), gap_fields, strict=True)
    return [ScaffoldComponent(*row) for row in cells]


def _require_sequence(map: Map) -> None:
    if map.get_model(AnchoringResult).from_clone_map:
        raise WorkbenchError(
            "These contigs are made of clones and have no sequence; export a table."
        )


def _write_lines(path: Path, lines: Iterator[str]) -> None:
    with (
        replace_atomically(path) as temporary,
        temporary.open("w", encoding="utf-8", newline="\n") as file,
    ):
        file.writelines(line + "\n" for line in lines)


def write_agp(path: Path, map: Map, datasets: Sequence[Any], _: Job) -> None:
    _require_sequence(map)
    _write_lines(path, _iter_agp_lines(build_scaffolds(map, datasets), map))


def _iter_agp_comments(scaffolds: list[Scaffold], map: Map) -> Iterator[str]:
    result = map.get_model(AnchoringResult)
    for scaffold, support in zip(scaffolds, result.compute_supports(map).values(), strict=False):
        for first, last in support.find_unoriented_blocks(result.min_strand_log_odds):
            stretch = (
                f"{scaffold.components[first].offset + 1}-{scaffold.components[last].scaffold_end}"
            )
            yield f"# The direction of {scaffold.name}:{stretch} as a whole is unknown."


def _iter_agp_lines(scaffolds: list[Scaffold], map: Map) -> Iterator[str]:
    yield "##agp-version\t2.1"
    yield from _iter_agp_comments(scaffolds, map)  # AGP allows comments only at the top
    names = map.items.tolist()
    for scaffold in scaffolds:
        lines: list[tuple[int, int, tuple[object, ...]]] = []
        for item, start, end, strand, offset, gap, gap_fields in scaffold.components:
            if gap:
                lines.append((offset - gap, offset, (gap_fields[0], gap, *gap_fields[1:])))
            fields = "W", names[item], start + 1, end, AGP_ORIENTATIONS[strand]
            lines.append((offset, offset + end - start, fields))
        for number, (first, last, rest) in enumerate(lines, 1):
            yield "\t".join(str(cell) for cell in (scaffold.name, first + 1, last, number, *rest))


def write_fasta(path: Path, map: Map, datasets: Sequence[Any], job: Job) -> None:
    _require_sequence(map)
    if not isinstance(data := datasets[0], ContigSequences):
        raise WorkbenchError(
            "These contigs were imported without their bases. Export the AGP file, or import "
            "their FASTA file and anchor again."
        )
    scaffolds = build_scaffolds(map, datasets)
    with replace_atomically(path) as temporary, temporary.open("wb") as file:
        for number, scaffold in enumerate(scaffolds):
            job.report_progress(f"Writing {path.name}", number, len(scaffolds))
            fasta.write_fasta(file, scaffold.name, _iter_scaffold_bases(scaffold, data, job))


def _iter_scaffold_bases(scaffold: Scaffold, data: ContigSequences, job: Job) -> Iterator[IntArray]:
    """Yield the bases in blocks, since one contig can be a whole chromosome."""
    for item, start, end, strand, _, gap, _ in scaffold.components:
        yield np.broadcast_to(np.uint8(ord("N")), gap)
        for low, high in split_range(end - start, WRITE_CHUNK_BASES):
            job.raise_if_cancelled()
            if strand < 0:
                yield reverse_complement(data.get_bases(item, end - high, end - low))
            else:
                yield data.get_bases(item, start + low, start + high)


def write_chain(path: Path, map: Map, datasets: Sequence[Any], _: Job) -> None:
    _require_sequence(map)
    _write_lines(path, _iter_chain_lines(build_scaffolds(map, datasets), map))


def _iter_chain_lines(scaffolds: list[Scaffold], map: Map) -> Iterator[str]:
    """Yield chains with the contig as target. Reverse-strand positions count from the far end."""
    lengths, chain_id = map.get_model(AnchoringResult).links.lengths, 0
    for scaffold in scaffolds:
        for item, start, end, strand, offset, *_ in scaffold.components:
            size, chain_id = end - start, chain_id + 1
            sign, first = ("-", scaffold.length - offset - size) if strand < 0 else ("+", offset)
            yield (
                f"chain {size} {map.items[item]} {lengths[item]} + {start} {end} "
                f"{scaffold.name} {scaffold.length} {sign} {first} {first + size} {chain_id}"
                f"\n{size}\n"
            )
