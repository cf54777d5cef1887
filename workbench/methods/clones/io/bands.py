"""The .bands and .sizes files of Image and FPC, alone or as a directory."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import (
    FloatArray,
    IntArray,
)
from workbench.core.datasets import to_text_array
from workbench.core.errors import InputError
from workbench.core.settings import Settings
from workbench.io.headings import MAX_TITLE_ROWS
from workbench.io.input_tracking import record_input
from workbench.io.numbers import is_count
from workbench.io.paths import get_stem, get_suffix
from workbench.io.text import read_text
from workbench.methods.clones.io.raw_lanes import RawLanes, rename_repeated_lanes, to_fingerprints
from workbench.plugins.interfaces import Imported, Reader

SUFFIXES = (".bands", ".sizes")
_END_OF_CLONE = re.compile(r"(?m)^ *\d+([.,]\d+)?(\t.*| *)\n\s*-1[ \t]*$")
# A title can be told from a clone's name only above a name line that has a band count.
_NO_BAND, _NO_NAME_LINE = r"(?![ \t]*-?\d[\d.,]*\s)", r"(?!\S+[ \t]+\d+[ \t]+\S+\s*\n)"
_COUNTED_NAME = rf"{_NO_BAND}\S+[ \t]+\d+([ \t].*)?\n\s*-?\d"
_TITLE = re.compile(rf"({_NO_BAND}{_NO_NAME_LINE}.*\n){{1,{MAX_TITLE_ROWS}}}?(?={_COUNTED_NAME})")


class _GelFile(NamedTuple):
    names: list[str]
    gels: list[str]
    counts: IntArray
    bands: FloatArray


def _detect_format(path: Path, head: str) -> float:
    if path.is_dir():
        return 0.9 if _list_gel_files(path) else 0
    return 0.9 if _END_OF_CLONE.search(head) else 0.3 if get_suffix(path) in SUFFIXES else 0


def _list_gel_files(directory: Path) -> list[Path]:
    """List the files in `directory` and one level below it; .bands if any, else .sizes."""
    files = [path for path in (*directory.glob("*"), *directory.glob("*/*")) if path.name[0] != "."]
    by_suffix = (
        sorted(path for path in files if get_suffix(path) == extension) for extension in SUFFIXES
    )
    return next(filter(None, by_suffix), [])


def _read_gels(paths: Sequence[Path], _: Settings, job: Job) -> Imported:
    files = [
        file for path in paths for file in (_list_gel_files(path) if path.is_dir() else [path])
    ]
    if not files:
        raise InputError(paths[0], "the folder has no .bands or .sizes file")
    if set(map(get_suffix, files)) >= set(SUFFIXES):
        sizes = next(file for file in files if get_suffix(file) == ".sizes")
        raise InputError(sizes, ".sizes and .bands files differ in unit; import one kind at a time")
    for file in files:  # the worker threads do not track inputs
        record_input(file)
    gels = job.map_blocks("Reading the bands", _read_gel, files)
    names, notes = rename_repeated_lanes([name for gel in gels for name in gel.names])
    clone = np.arange(len(names), dtype=np.int32).repeat(np.concatenate([g.counts for g in gels]))
    lanes = RawLanes(names, clone, np.concatenate([gel.bands for gel in gels]))
    data = to_fingerprints(
        paths, lanes, gels=to_text_array([name for gel in gels for name in gel.gels])
    )
    return Imported((data,), notes=notes)


def _read_gel(path: Path) -> _GelFile:
    from workbench.methods.clones.io.band_scan import scan_bands

    text = _strip_title(read_text(path) + "\n").encode()
    scan = scan_bands(text)

    def get_line(offset: int) -> str:
        return text[offset : text.index(b"\n", offset)].decode()

    def create_error(offset: int, cause: str) -> InputError:
        return InputError(path, cause, text.count(b"\n", 0, offset) + 1)

    if scan.error_offset >= 0:
        line = get_line(scan.error_offset).strip()[:40]
        hint = "" if len(scan.bands) else "; start any title above it with #"
        raise create_error(
            scan.error_offset, f"expected a band or the closing -1, found {line!r}{hint}"
        )
    counts = np.diff(scan.band_ends, prepend=0)
    names, gels, default_gel, stated_count = [], [], get_stem(path), None
    for offset, count in zip(scan.name_starts.tolist(), counts.tolist(), strict=True):
        name, stated_count, gel = _parse_name_line(get_line(offset))
        if stated_count is not None and stated_count != count:
            raise create_error(offset, f"{name} declares {stated_count} bands, but {count} follow")
        if name == "-1":
            raise create_error(offset, "expected a clone's name, found -1")
        names.append(name)
        gels.append(gel or default_gel)
    if not scan.closed and stated_count is None:
        raise create_error(
            scan.name_starts[-1], f"no -1 closes {names[-1]}; the file may be cut off"
        )
    return _GelFile(names, gels, counts, scan.bands)


def _strip_title(text: str) -> str:
    title = _TITLE.match(text)
    return "\n" * title[0].count("\n") + text[title.end() :] if title else text


def _parse_name_line(line: str) -> tuple[str, int | None, str]:
    """Return the name, band count and gel; the last two may be absent."""
    fields = [field.strip(' "') for field in line.strip().split("\t" if "\t" in line else None)]
    if len(fields) == 1 and " " in fields[0]:
        fields = fields[0].split()
    name, count, gel, *_ = *(fields or [line]), "", ""
    return (name, int(count), gel) if is_count(count) else (name, None, count)


READER = Reader(
    "bands", "Bands or sizes files of Image and FPC", SUFFIXES, _detect_format, _read_gels
)
