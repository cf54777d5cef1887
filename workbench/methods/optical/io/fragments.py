"""Maps given as fragment sizes: three-line Rmaps, maligner's maps and the two kinds of XML."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.parsers.expat import ErrorString

import numpy as np
import polars as pl

from workbench.core.arrays import compute_offsets
from workbench.core.datasets import to_text_array
from workbench.core.errors import InputError
from workbench.io.column_checks import require_all, require_unique_names
from workbench.io.paths import describe_sources
from workbench.io.text import iter_text_blocks
from workbench.methods.optical.datasets import (
    MAX_MAP_BP,
    Molecules,
    ReferenceMaps,
    SiteMaps,
    convert_fragments_to_sites,
)
from workbench.methods.optical.io import lines
from workbench.methods.optical.io.signatures import MALIGNER_LINE, RMAP_START

MAX_MEAN_MOLECULE_BP = 2e6  # maps that are longer on average are treated as references
ENZYME_PLACEHOLDERS = ("", "unknown", "enzyme")


def _create_maps(
    path: Path, names: pl.Series, sizes: lines.RaggedNumbers, enzyme: str, **reference_fields: Any
) -> SiteMaps:
    """Create maps from `sizes` in bp; any `reference_fields` make them a reference."""
    if not len(names):
        raise InputError(path, "it holds no maps")
    require_unique_names(path, names.to_list(), sizes.line_numbers, "map")
    require_all(path, sizes.counts > 0, sizes.line_numbers, "the map has no fragments")
    if (sizes.values < 0).any():
        raise InputError(
            path, "a size is negative", sizes.get_line_number(int(sizes.values.argmin()))
        )
    columns = convert_fragments_to_sites(sizes.values, sizes.counts)
    require_all(path, columns["lengths"] > 0, sizes.line_numbers, "the map's length is 0")
    cause = f"the map is longer than the limit of {MAX_MAP_BP / 1e9:.0f} Gb"
    require_all(path, columns["lengths"] <= MAX_MAP_BP, sizes.line_numbers, cause)
    is_reference = reference_fields or columns["lengths"].mean() > MAX_MEAN_MOLECULE_BP
    return (ReferenceMaps if is_reference else Molecules)(
        **describe_sources(path),
        names=to_text_array(names.to_list()),
        enzyme="" if enzyme.lower() in ENZYME_PLACEHOLDERS or enzyme.isdigit() else enzyme,
        **columns,
        **reference_fields,
    )


def _concatenate_blocks(
    parts: list[tuple[pl.Series, lines.RaggedNumbers]],
) -> tuple[pl.Series, lines.RaggedNumbers]:
    if not parts:
        return pl.Series([]), lines.RaggedNumbers(*np.empty((3, 0)))
    names, sizes = zip(*parts, strict=True)
    return pl.concat(names), lines.RaggedNumbers(*map(np.concatenate, zip(*sizes, strict=True)))


def _unquote_names(names: pl.Series) -> pl.Series:
    return names.str.strip_chars(' \t;"').str.replace_all('""', '"', literal=True)


def read_rmaps(path: Path) -> SiteMaps:
    """Read records of a name line, a line of two enzyme names and sizes in kb, and a blank line."""
    parts, enzyme, remainder = [], None, pl.DataFrame()
    for frame in lines.iter_numbered_lines(path):
        frame = pl.concat([remainder, frame]) if len(remainder) else frame
        if enzyme is None:  # skip a title above the first record
            matches = frame["text"].str.contains(RMAP_START)[1:].arg_true()
            frame = frame[matches[0] :] if len(matches) else frame.tail(1)
        frame, remainder = frame[: len(frame) & ~1], frame[len(frame) & ~1 :]
        if len(frame):
            rows = lines.split_cells(frame[1::2])
            cause = "an enzyme's name twice and then sizes are expected here"
            require_all(
                path, rows["cells"].list.len().to_numpy() > 2, rows["line"].to_numpy(), cause
            )
            enzyme = enzyme or rows["cells"][0][0]
            names = _unquote_names(frame["text"][::2])
            parts.append((names, lines.parse_ragged(rows, 2, "the fragment size", path)))
    if len(remainder):
        raise InputError(
            path, "the map has no sizes; the file may be cut off", remainder["line"][0]
        )
    names, sizes = _concatenate_blocks(parts)
    return _create_maps(path, names, sizes._replace(values=sizes.values * 1000), enzyme or "")


def read_maligner(path: Path) -> SiteMaps:
    """Read one line per map: name, length, fragment count and fragment sizes in bp."""
    parts: list[tuple[pl.Series, lines.RaggedNumbers]] = []
    for frame in lines.iter_numbered_lines(path):
        frame = frame.filter(~lines.is_comment())
        if not parts:
            matches = frame["text"].str.contains(MALIGNER_LINE).arg_true()
            if not len(matches):
                continue
            frame = frame[matches[0] :]
        fields = frame["text"].str.extract_groups(r"^([^\t]*\t|[^\s;]*)(.*)").struct.unnest()
        rows = lines.split_cells(frame.with_columns(text=fields["2"].str.strip_chars()))
        sizes = lines.parse_ragged(rows, 2, "the fragment size", path)
        declared = lines.parse_column(rows, 1, "the number of fragments", path)
        cause = "the map has not as many sizes as it says; the file may be cut off"
        require_all(path, declared == sizes.counts, sizes.line_numbers, cause)
        parts.append((_unquote_names(fields["1"]), sizes))
    return _create_maps(path, *_concatenate_blocks(parts), "")


def _iter_xml_maps(path: Path) -> Iterator[ElementTree.Element]:
    parser: Any = ElementTree.XMLPullParser()
    try:
        for block in iter_text_blocks(path):
            parser.feed(block)
            for _, element in parser.read_events():
                if element.tag.lower() == "restriction_map":
                    yield element
                    element.clear()
        parser.close()
    except ElementTree.ParseError as error:
        cause = f"the XML is faulty ({ErrorString(error.code)})"
        raise InputError(path, cause, error.position[0]) from error


def read_xml(path: Path) -> SiteMaps:
    """Read OpGen XML (an element per fragment, in bp) or Wisconsin XML (a list of sizes in kb)."""
    names, sizes, gaps, enzyme, in_silico = [], [], [], "", False
    for index, element in enumerate(_iter_xml_maps(path)):
        names.append(
            element.get("ID") or (element.findtext("name") or "").strip() or f"{index + 1}"
        )
        enzyme = enzyme or element.get("ENZYME") or element.findtext("enzymes") or ""
        in_silico |= element.get("INSILICO", "").lower() == "true"
        fragments = list(element.iter("F"))
        cells = [entry.get("S") for entry in fragments] or element.findtext("map_block", "").split()
        description = f"a size in map {names[-1]}"
        values = lines.parse_finite_numbers(
            pl.Series(cells, dtype=pl.String), np.zeros(len(cells), np.int64), description, path
        )
        sizes.append(values if fragments else values * 1000)
        bounds = compute_offsets(sizes[-1])
        gap_indices = [
            n for n, entry in enumerate(fragments) if entry.get("GAP", "").lower() == "true"
        ]
        gaps += [(index, bounds[n] + 1, bounds[n + 1] - 1) for n in gap_indices]
    counts = np.array([len(entry) for entry in sizes], np.int64)
    all_sizes = lines.RaggedNumbers(np.concatenate([[], *sizes]), counts, np.zeros_like(counts))
    reference_fields = (
        {"gaps": np.array(gaps, np.int64).reshape(-1, 3)} if in_silico or gaps else {}
    )
    return _create_maps(path, pl.Series(names), all_sizes, enzyme.strip(), **reference_fields)
