"""XMAP 0.1 and 0.2: Bionano's alignments, which refer to the sites of two CMAP files."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from workbench.core.array_types import FloatArray, IntArray
from workbench.core.arrays import compute_offsets, concatenate_ranges
from workbench.core.errors import InputError
from workbench.io.column_checks import require_all
from workbench.io.paths import get_stem
from workbench.io.text import read_head
from workbench.methods.optical.aligner.results import Alignments, SitePairs
from workbench.methods.optical.datasets import ReferenceMaps, SiteMaps, get_numeric_ids
from workbench.methods.optical.io import lines
from workbench.methods.optical.io.bionano import parse_header_value
from workbench.methods.optical.io.cmap import read_cmap, write_cmap, write_rows

COLUMNS = (
    *("XmapEntryID", "QryContigID", "RefContigID", "QryStartPos", "QryEndPos", "RefStartPos"),
    *("RefEndPos", "Orientation", "Confidence", "HitEnum", "QryLen", "RefLen", "LabelChannel"),
    "Alignment",
)
TYPES = "int int int float float float float string float string float float int string"
MAX_HIT_ENUM_STEPS = 50_000_000  # bounds the memory for a file that lists no pairs
# Allowed difference between an end site's position in the CMAP and in the XMAP.
END_TOLERANCE_BP = 2000


class XmapContents(NamedTuple):
    """An alignment's score is the file's confidence."""

    alignments: Alignments
    queries: ReferenceMaps
    targets: ReferenceMaps
    skipped_count: int  # rows of another label colour


class _SiteMatches(NamedTuple):
    """Single query sites matched to single target sites, in target order."""

    row: IntArray
    query_site: IntArray
    target_site: IntArray


def get_sidecar_path(path: Path, side: str) -> Path:
    return path.with_name(f"{get_stem(path)}_{side}.cmap")


def _read_sidecar_maps(path: Path, side: str, key: str, channel: int) -> ReferenceMaps:
    header_name = re.split(r"[\\/]", parse_header_value(read_head(path), f"{key} Maps From"))[-1]
    default_path = get_sidecar_path(path, side)
    for name in (default_path.name, f"{default_path.name}.gz", header_name, f"{header_name}.gz"):
        if (candidate := path.parent / name).is_file():
            return read_cmap(candidate, channel)
    raise InputError(
        path, f"its {key.lower()} maps, {default_path.name}, are not in the same directory"
    )


def read_xmap(path: Path, channel: int = 1) -> XmapContents:
    rows = lines.read_table_rows(path)
    if not len(rows):
        raise InputError(path, "it holds no alignments")
    in_channel = _get_column(rows, "LabelChannel").fill_null(str(channel)) == str(channel)
    if not in_channel.any():
        raise InputError(path, f"it holds no alignments of colour {channel}")
    queries = _read_sidecar_maps(path, "q", "Query", channel)
    targets = _read_sidecar_maps(path, "r", "Reference", channel)
    alignments = _parse_alignments(rows.filter(in_channel), queries, targets, path)
    return XmapContents(_assign_pieces(alignments), queries, targets, int((~in_channel).sum()))


def _get_column(rows: pl.DataFrame, name: str) -> pl.Series:
    return rows["cells"].list.get(COLUMNS.index(name), null_on_oob=True)


def _parse_alignments(
    rows: pl.DataFrame, queries: SiteMaps, targets: SiteMaps, path: Path
) -> Alignments:
    line_numbers = rows["line"].to_numpy()

    def resolve_map_ids(name: str, maps: SiteMaps) -> IntArray:
        indices = _get_column(rows, name).replace_strict(
            maps.names.tolist(), range(len(maps)), default=-1
        )
        require_all(
            path, indices.to_numpy() >= 0, line_numbers, f"its CMAP has no map with this {name}"
        )
        return indices.to_numpy().astype(np.int32)

    query, target = resolve_map_ids("QryContigID", queries), resolve_map_ids("RefContigID", targets)
    query_from, query_to, target_from, target_to, score = (
        lines.parse_column(rows, index, COLUMNS[index], path) for index in (3, 4, 5, 6, 8)
    )
    sign = _get_column(rows, "Orientation")
    require_all(
        path, sign.is_in(["+", "-"]).to_numpy(), line_numbers, "the orientation is not + or -"
    )
    strand = np.where(sign == "+", 1, -1).astype(np.int8)
    if _get_column(rows, "Alignment").is_null().all():
        first = (
            _find_nearest_sites(queries, query, query_from),
            _find_nearest_sites(targets, target, target_from),
        )
        matches = _parse_hit_enums(rows, strand, *first, path)
    else:
        matches = _parse_pair_lists(rows, path)
    for maps, map_index, site, ends in (
        (queries, query, matches.query_site, query_to),
        (targets, target, matches.target_site, target_to),
    ):
        _require_sites(maps, map_index, matches.row, site, ends, line_numbers, path)
    pairs, matched = _group_matches(matches, len(rows))
    return Alignments(
        query=query,
        target=target,
        strand=strand,
        score=score.astype(np.float32),
        stretch=(np.abs(query_to - query_from) / (target_to - target_from).clip(1)).astype("f4"),
        piece=np.zeros(len(rows), np.int32),
        is_secondary=np.zeros(len(rows), bool),
        uniqueness=np.full(len(rows), np.nan, np.float32),
        query_start=np.minimum(query_from, query_to),
        query_end=np.maximum(query_from, query_to),
        target_start=target_from,
        target_end=target_to,
        matched=matched,
        pairs=pairs,
    )


def _require_sites(
    maps: SiteMaps,
    map_index: IntArray,
    row: IntArray,
    site: IntArray,
    ends: FloatArray,
    line_numbers: IntArray,
    path: Path,
) -> None:
    cause = "the matched sites do not fit the CMAP beside the file, or the line is cut off"
    require_all(
        path, (site >= 0) & (site < maps.site_counts[map_index[row]]), line_numbers[row], cause
    )
    last = site[np.diff(row, append=-1) != 0]
    is_near = np.abs(maps.positions[maps.offsets[map_index] + last] - ends) <= END_TOLERANCE_BP
    require_all(path, is_near, line_numbers, cause)


def _parse_pair_lists(rows: pl.DataFrame, path: Path) -> _SiteMatches:
    text = _get_column(rows, "Alignment").fill_null("")
    is_valid = text.str.contains(r"^(\(\d{1,9},\d{1,9}\))+$").to_numpy()
    require_all(path, is_valid, rows["line"].to_numpy(), "the list of matched sites is faulty")
    lists = text.str.extract_all(r"\d+")
    sites = lists.explode().cast(pl.Int32).to_numpy().reshape(-1, 2) - 1
    row = np.repeat(np.arange(len(rows)), lists.list.len().to_numpy().astype(np.int64) // 2)
    is_ascending = (np.diff(sites[:, 0], prepend=0) >= 0) | (np.diff(row, prepend=-1) != 0)
    require_all(
        path, is_ascending, rows["line"].to_numpy()[row], "the reference sites do not ascend"
    )
    return _SiteMatches(row, sites[:, 1], sites[:, 0])


def _find_nearest_sites(maps: SiteMaps, map_index: IntArray, bp: FloatArray) -> IntArray:
    axis = maps.positions + maps.origins[maps.map_indices]
    return (
        np.searchsorted((axis[:-1] + axis[1:]) / 2, maps.origins[map_index] + bp)
        - maps.offsets[map_index]
    )


def _parse_hit_enums(
    rows: pl.DataFrame, strand: IntArray, query: IntArray, target: IntArray, path: Path
) -> _SiteMatches:
    """Reconstruct the matches from HitEnum and the first sites, for a file that lists no pairs."""
    text = _get_column(rows, "HitEnum").fill_null("").str.to_uppercase()
    is_valid = text.str.contains(r"^(\d{1,6}[MID])*[1-9]\d{0,5}M$").to_numpy()
    require_all(path, is_valid, rows["line"].to_numpy(), "HitEnum is faulty")
    runs = text.str.extract_all(r"\d+")
    sizes = runs.explode().cast(pl.Int64).to_numpy()
    if sizes.sum() > MAX_HIT_ENUM_STEPS:
        raise InputError(
            path, f"its HitEnum codes pass over the limit of {MAX_HIT_ENUM_STEPS:,} sites"
        )
    row = np.repeat(np.arange(len(rows)), runs.list.len().to_numpy().astype(np.int64)).repeat(sizes)
    codes = np.frombuffer(re.sub(r"\d", "", "".join(text)).encode(), "S1").repeat(sizes)
    first = np.searchsorted(row, row)
    query_steps, target_steps = (compute_offsets(codes != skipped)[:-1] for skipped in (b"D", b"I"))
    matched = codes == b"M"
    return _SiteMatches(
        row[matched],
        (query[row] + strand[row] * (query_steps - query_steps[first]))[matched],
        (target[row] + target_steps - target_steps[first])[matched],
    )


def _group_matches(matches: _SiteMatches, count: int) -> tuple[SitePairs, IntArray]:
    """Merge consecutive matches that share a site, which denote unresolved sites."""
    row, query, target = matches
    steps = [np.diff(column, prepend=-1) != 0 for column in matches]
    first = np.flatnonzero(steps[0] | (steps[1] & steps[2]))
    columns = []
    for site in (query, target):
        low, high = np.minimum.reduceat(site, first), np.maximum.reduceat(site, first)
        columns += [low.astype(np.int32), (high - low + 1).clip(max=255).astype(np.uint8)]
    query_site, query_sites, target_site, target_sites = columns
    pairs = SitePairs(
        query_site, query_sites, target_site, target_sites, np.zeros(len(first), bool)
    )
    return pairs, np.bincount(row[first], minlength=count).astype(np.int32)


def _assign_pieces(alignments: Alignments) -> Alignments:
    alignments = alignments.select_rows(np.lexsort((-alignments.score, alignments.query)))
    best, start, end = alignments.best_indices, alignments.query_start, alignments.query_end
    overlap = np.minimum(end, end[best]) - np.maximum(start, start[best])
    is_secondary = ~alignments.is_best & (2 * overlap > end - start)
    pieces = np.cumsum(~is_secondary)
    return alignments.replace(
        is_secondary=is_secondary, piece=((pieces - pieces[best]) * ~is_secondary).astype(np.int32)
    )


def _expand_pairs(alignments: Alignments) -> tuple[_SiteMatches, IntArray]:
    """Return single matches and each row's alignment; one that crosses an origin gets two rows."""
    pairs, alignment_index = alignments.pairs, alignments.alignment_indices
    is_row_start = (np.diff(alignment_index, prepend=-1) != 0) | (
        np.diff(pairs.target_site, prepend=0) < 0
    )
    skipped = np.where(is_row_start, pairs.target_sites - 1, 0).astype(np.int64)
    counts = pairs.target_sites - skipped
    pair = np.repeat(np.arange(len(alignment_index)), counts)
    offset = concatenate_ranges(skipped, counts)
    max_step = pairs.query_sites[pair].astype(np.int64) - 1
    step = np.minimum(offset, max_step)
    query_site = pairs.query_site[pair] + np.where(
        alignments.strand[alignment_index[pair]] > 0, step, max_step - step
    )
    row = (np.cumsum(is_row_start) - 1)[pair]
    return _SiteMatches(row, query_site, pairs.target_site[pair] + offset), alignment_index[
        is_row_start
    ]


def _join_by_row(row: IntArray, tokens: pl.Expr, **columns: IntArray) -> pl.Series:
    frame = pl.DataFrame({"row": row, **columns}).with_columns(text=tokens)
    return frame.group_by("row", maintain_order=True).agg(pl.col("text").str.join(""))["text"]


def _format_hit_enums(matches: _SiteMatches) -> pl.Series:
    """Return each row's HitEnum; of unresolved sites, the rightmost counts as the match."""
    last = (np.diff(matches.row, append=-1) != 0) | (np.diff(matches.query_site, append=-1) != 0)
    row, query, target = (column[last] for column in matches)
    continues_row = np.diff(row, prepend=-1) == 0
    inserted, deleted = (
        (np.abs(np.diff(column, prepend=0)) - 1) * continues_row for column in (query, target)
    )
    first = np.flatnonzero(~continues_row | (inserted > 0) | (deleted > 0))
    runs = {"I": inserted[first], "D": deleted[first], "M": np.diff(first, append=len(row))}
    tokens = (
        pl.when(pl.col(code) > 0).then(pl.format("{}" + code, code)).otherwise(pl.lit(""))
        for code in runs
    )
    return _join_by_row(row[first], pl.concat_str(tokens), **runs)


def write_xmap(
    path: Path, alignments: Alignments, queries: SiteMaps, targets: SiteMaps, confidence: FloatArray
) -> IntArray:
    """Write the XMAP and its two CMAP files; return the alignment index of each entry."""
    matches, alignment = _expand_pairs(alignments)
    query, target = alignments.query[alignment], alignments.target[alignment]
    query_ids = get_numeric_ids(queries)
    target_ids = get_numeric_ids(targets)
    used = np.unique(query)
    ends = [np.diff(matches.row, prepend=-1) != 0, np.diff(matches.row, append=-1) != 0]
    sites = {"ref": matches.target_site + 1, "qry": matches.query_site + 1}
    columns = (
        np.arange(1, len(alignment) + 1),
        query_ids[query].tolist(),
        target_ids[target].tolist(),
        *(queries.positions[queries.offsets[query] + matches.query_site[end]] for end in ends),
        *(targets.positions[targets.offsets[target] + matches.target_site[end]] for end in ends),
        np.where(alignments.strand[alignment] > 0, "+", "-"),
        confidence[alignment],
        _format_hit_enums(matches),
        queries.lengths[query],
        targets.lengths[target],
        np.ones(len(alignment), np.int8),
        _join_by_row(matches.row, pl.format("({},{})", "ref", "qry"), **sites),
    )
    write_cmap(get_sidecar_path(path, "r"), targets, target_ids)
    write_cmap(get_sidecar_path(path, "q"), queries.select_maps(used), query_ids[used])
    header = (
        "# XMAP File Version:\t0.2\n# Label Channels:\t1\n"
        f"# Reference Maps From:\t{get_sidecar_path(path, 'r').name}\n"
        f"# Query Maps From:\t{get_sidecar_path(path, 'q').name}\n"
        "#h " + "\t".join(COLUMNS) + "\n#f " + "\t".join(TYPES.split()) + "\n"
    )
    write_rows(path, header, pl.DataFrame(dict(zip(COLUMNS, columns, strict=True))), decimals=2)
    return alignment
