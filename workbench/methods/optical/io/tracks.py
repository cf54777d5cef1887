"""BED and GFF3 or GTF files, as tracks of annotated regions."""

from pathlib import Path

import numpy as np
import polars as pl

from workbench.core.datasets import to_text_array
from workbench.core.errors import InputError
from workbench.io.column_checks import require_all
from workbench.io.paths import describe_sources
from workbench.methods.optical.datasets import RegionTrack
from workbench.methods.optical.io import lines

_HEADER_PATTERN = r"(?i)^(track\s|browser\s)"
_GFF_COLUMN_COUNT = 9
_GFF_LABEL_KEYS = "gene_name", "Name", "gene_id", "ID"  # by preference


def read_bed(path: Path) -> RegionTrack:
    frames = [
        _split_bed_cells(frame.filter(~lines.is_comment() & ~_is_header()))
        for frame in lines.iter_numbered_lines(path)
    ]
    rows = _concatenate_rows(frames, path)
    is_data = rows["cells"].list.get(1, null_on_oob=True).str.contains(r"^-?\d").fill_null(False)
    rows = rows[(is_data.arg_max() or 0) :]  # A title or column names may precede the regions.
    return _create_track(path, rows, (1, 2), 0, rows["cells"].list.get(3, null_on_oob=True))


def read_gff(path: Path) -> RegionTrack:
    """Read the genes, or all features of a file without genes."""
    frames = []
    for frame in lines.iter_numbered_lines(path):
        sequence_starts = frame["text"].str.starts_with("##FASTA").arg_true()
        features = frame[: sequence_starts[0]] if len(sequence_starts) else frame
        cells = pl.col("text").str.split("\t")
        frames.append(features.filter(~lines.is_comment()).select("line", cells=cells))
        if len(sequence_starts):
            break
    rows = _concatenate_rows(frames, path)
    is_complete = (rows["cells"].list.len() >= _GFF_COLUMN_COUNT - 1).to_numpy()
    cause = f"the line does not have {_GFF_COLUMN_COUNT} tab-separated columns"
    require_all(path, is_complete, rows["line"].to_numpy(), cause)
    is_gene = rows["cells"].list.get(2).str.contains(r"(?i)^(\w+_)?gene$")
    rows = rows.filter(is_gene) if is_gene.any() else rows
    attributes = pl.col("cells").list.get(_GFF_COLUMN_COUNT - 1, null_on_oob=True)
    labels = pl.coalesce(
        attributes.str.extract(rf'(?i)(?:^|;)\s*"?{key}[= ]"*([^;]+)') for key in _GFF_LABEL_KEYS
    )
    labels = labels.str.strip_chars(' "').str.replace_all('""', '"')
    return _create_track(path, rows, (3, 4), 1, rows.select(labels).to_series())


def _split_bed_cells(frame: pl.DataFrame) -> pl.DataFrame:
    """Where tabs separate the cells, a name may hold spaces."""
    text = pl.col("text")
    tab_cells = text.str.split("\t").list.eval(
        pl.element().str.strip_chars(' "').str.replace_all('""', '"')
    )
    cells = pl.when(text.str.count_matches("\t") >= 2).then(tab_cells).otherwise("cells")
    return lines.split_cells(frame).select("line", cells=cells)


def _is_header() -> pl.Expr:
    return pl.col("text").str.contains(_HEADER_PATTERN)


def _concatenate_rows(frames: list[pl.DataFrame], path: Path) -> pl.DataFrame:
    if not any(map(len, frames)):
        raise InputError(path, "it holds no regions")
    return pl.concat(frame for frame in frames if len(frame))


def _create_track(
    path: Path, rows: pl.DataFrame, columns: tuple[int, int], origin: int, labels: pl.Series
) -> RegionTrack:
    """`columns` hold the start and the end; `origin` is the number of a sequence's first base."""
    starts = lines.parse_column(rows, columns[0], "the start", path) - origin
    ends = lines.parse_column(rows, columns[1], "the end", path)
    require_all(path, starts <= ends, rows["line"].to_numpy(), "the end precedes the start")
    return RegionTrack(
        **describe_sources(path),
        names=to_text_array(np.arange(1, len(rows) + 1)),
        sequences=to_text_array(rows["cells"].list.get(0).to_list()),
        starts=starts,
        ends=ends,
        labels=to_text_array(labels.fill_null("").to_list()),
    )
