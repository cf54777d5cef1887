"""Detect the formats of users' files, and read them."""

import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from workbench.compute.jobs import Job
from workbench.core.datasets import TEXT
from workbench.core.errors import TRUNCATION_HINT, InputError, WorkbenchError
from workbench.io.input_tracking import compute_sample_digest, track_inputs
from workbench.io.names import format_name_list
from workbench.io.paths import get_stem, get_suffix
from workbench.io.tables import TABLE_SUFFIXES, detect_delimiter
from workbench.io.text import format_encoding_note, iter_byte_blocks, read_head, use_encoding
from workbench.io.workbooks import is_workbook, read_worksheet
from workbench.plugins.interfaces import Imported, Reader, combine_imports
from workbench.plugins.registry import list_methods

# Levels of `Reader.detect`, from 0 to 1.
LOW_CONFIDENCE, GUESS_CONFIDENCE, HIGH_CONFIDENCE = 0.1, 0.25, 0.7
MAX_RECORD_LINES = 20  # an error within this many lines of an unterminated end suggests truncation
HDF5_SIGNATURE = b"\x89HDF"
_MARKUP = re.compile(r"(?is)\s*<.*?<(table|ss:Table|office:)")


def list_readers() -> list[Reader]:
    return [reader for method in list_methods() for reader in method.readers]


def _score_readers(path: Path, readers: Sequence[Reader]) -> dict[Reader, float]:
    """Return the confidence of each reader that recognises `path`, highest first."""
    if not path.is_dir() and next(iter_byte_blocks(path, len(HDF5_SIGNATURE)), b"").startswith(
        HDF5_SIGNATURE
    ):
        raise InputError(path, "this is a project or another HDF5 file; open it, do not import it")
    for reader in readers:
        if get_suffix(path) in reader.sidecar_suffixes:
            raise InputError(path, f"the file that it belongs to is missing: {reader.title}")
    head = _list_archive(path) or read_head(path)
    if not head.strip() and not path.is_dir():
        raise InputError(path, "the file is empty")
    if _MARKUP.match(head):
        cause = "the table is in HTML or XML; open it in a spreadsheet program and save it as .xlsx"
        raise InputError(path, cause)
    confidences = {reader: reader.detect(path, head) for reader in readers}
    return {
        reader: confidences[reader]
        for reader in sorted(confidences, key=lambda reader: -confidences[reader])
        if confidences[reader] > 0
    }


def _list_archive(path: Path) -> str:
    """Return the member names of a zip archive, one a line, or ""."""
    if get_suffix(path) != ".zip" or not zipfile.is_zipfile(path):
        return ""
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return "\n".join(archive.namelist())
    return ""


def list_candidate_readers(path: Path, readers: Sequence[Reader]) -> list[Reader]:
    return list(_score_readers(path, readers))


def select_reader(path: Path, readers: Sequence[Reader], name: str | None = None) -> Reader:
    if name:
        named = {reader.name: reader for reader in readers}
        if name not in named:
            raise WorkbenchError(f"There is no format {name}; choose from {', '.join(named)}.")
        return named[name]
    confidences = _score_readers(path, readers)
    if (best := max(confidences.values(), default=0)) > GUESS_CONFIDENCE:
        return next(iter(confidences))
    # Almost any file of numbers parses as a table, so other evidence overrides a guess.
    all_confidences = _score_readers(path, list_readers())
    for other_reader, confidence in all_confidences.items():
        if not confidences or (
            confidence >= HIGH_CONFIDENCE
            and (best <= LOW_CONFIDENCE or other_reader.suffixes != TABLE_SUFFIXES)
        ):
            raise InputError(path, f"it holds another kind of data ({other_reader.title})")
    titles = [reader.title for reader in list_readers() if get_suffix(path) in reader.suffixes]
    if titles and get_suffix(path) not in (
        *TABLE_SUFFIXES,
        *(file_suffix for reader in confidences for file_suffix in reader.suffixes),
    ):
        mismatch = "its lines do not fit that format"
        if (delimiter := detect_delimiter(path)) in ",;":
            mismatch = f'"{delimiter}" parts its cells; save it with tabs'
        raise InputError(path, f"its suffix says {' or '.join(titles)}, but {mismatch}")
    if confidences:
        return next(iter(confidences))
    available = ", ".join(reader.name for reader in readers)
    raise InputError(
        path, f"its format is not recognised; those that are read here are {available}"
    )


def resolve_main_file(path: Path, readers: Sequence[Reader]) -> Path:
    """Return the main file for a sidecar such as a .cor, or `path` itself."""
    for reader in readers:
        for sidecar_suffix in reader.sidecar_suffixes:
            if path.name.lower().endswith(sidecar_suffix) and path.is_file():
                base_name = path.name[: -len(sidecar_suffix)]
                for sibling in sorted(path.parent.iterdir()):
                    if get_stem(sibling) == base_name and get_suffix(sibling) in reader.suffixes:
                        return sibling
    return path


def read_files(
    paths: Sequence[Path | str],
    readers: Sequence[Reader] | None = None,
    format: str | None = None,
    options: Mapping[str, Any] | None = None,
    job: Job | None = None,
) -> Imported:
    """Read `paths`, batched by format. Each reader receives the `options` that it declares."""
    files = [Path(path) for path in paths]
    with use_encoding(files, (options or {}).get("encoding", "")):
        return _read_by_format(files, readers or list_readers(), format, options, job or Job())


def _read_by_format(
    paths: list[Path],
    readers: Sequence[Reader],
    format: str | None,
    options: Mapping[str, Any] | None,
    job: Job,
) -> Imported:
    batches: dict[Reader, list[Path]] = {}
    for path in dict.fromkeys(resolve_main_file(Path(path), readers) for path in paths):
        batches.setdefault(select_reader(path, readers, format), []).append(path)
    results = []
    with job.report_compilation(), job.set_as_current():
        for reader, batch in batches.items():
            job.report_progress(f"Reading {batch[0].name}")
            option_names = {entry.name for entry in reader.options.list_settings()}
            reader_values = {
                name: value for name, value in (options or {}).items() if name in option_names
            }
            try:
                results.append(_read_batch(reader, batch, reader.options(**reader_values), job))
            except InputError as error:
                error.cause += _diagnose_error(error, None if format else reader, batch)
                raise
            results.append(Imported((), notes=tuple(_iter_name_warnings(batch, results[-1]))))
    return combine_imports(results)


def _read_batch(reader: Reader, paths: list[Path], options: Any, job: Job) -> Imported:
    """Read `paths`, and record in each dataset the files that were opened for it."""
    with track_inputs() as input_paths:
        imported = reader.read(paths, options, job)
    digests = {
        compute_sample_digest(path): path.name
        for path in sorted(input_paths.union(paths))
        if path.is_file()
    }
    datasets = tuple(replace(dataset, source_digests=digests) for dataset in imported.datasets)
    return imported._replace(datasets=datasets)


def _iter_name_warnings(paths: list[Path], imported: Imported) -> Iterator[str]:
    """Yield warnings about names that an encoding or a spreadsheet may have altered."""
    yield from islice(
        (
            note
            for path in paths
            if not _list_archive(path) and (note := format_encoding_note(path))
        ),
        1,
    )
    fields = [field for data in imported.datasets for field in vars(data).values()]
    for path in filter(is_workbook, paths):
        dates = read_worksheet(path).dates
        names = (field.tolist() for field in fields if dates and getattr(field, "dtype", 0) == TEXT)
        if date_names := sorted({name for column in names for name in dates.intersection(column)}):
            yield (
                f"In {path.name}, some names are dates: {format_name_list(date_names)}. "
                "A spreadsheet turns names such as SEPT2 or 1-12 into dates, "
                "unless their cells are formatted as text."
            )


def _diagnose_error(error: InputError, detected_reader: Reader | None, batch: list[Path]) -> str:
    """Return the likely cause of a reader's `error`, as text to append to its message."""
    path = Path(error.path)
    with suppress(InputError):
        confidences = (
            _score_readers(path, list_readers()) if detected_reader and path in batch else {}
        )
        own_confidence = confidences.pop(detected_reader, 1) if detected_reader else 1
        for other_reader, confidence in confidences.items():
            if confidence > max(own_confidence, GUESS_CONFIDENCE):
                return f"; it may hold another kind of data ({other_reader.title})"
        if error.line and "cut off" not in error.cause and _is_truncated_near(path, error.line):
            return TRUNCATION_HINT
        if detected_reader and own_confidence <= GUESS_CONFIDENCE:
            return f". The format was a guess: {detected_reader.title}"
    return ""


def _is_truncated_near(path: Path, line: int) -> bool:
    """Return whether the file ends in mid-line within the record that begins at `line`."""
    line_count, block = 0, b""
    for block in iter_byte_blocks(path):
        if (line_count := line_count + block.count(b"\n")) > line + MAX_RECORD_LINES:
            return False
    return not block.rstrip(b"\0").endswith((b"\n", b"\r"))
