"""The file formats of the clone method. Readers that need polars import it on first use."""

from collections.abc import Sequence
from pathlib import Path

from workbench.compute.jobs import Job
from workbench.io.tables import TABLE_SUFFIXES
from workbench.methods.clones.io import (
    annotations,
    bands,
    fpc_reader,
    fpc_writer,
    reference_table,
    sequence,
)
from workbench.methods.clones.io.band_tables import BandOptions, detect_band_table
from workbench.methods.clones.io.genemapper import PeakOptions, detect_peak_table
from workbench.methods.clones.layout.tiling import create_pick_list
from workbench.plugins.interfaces import Imported, Reader, create_table_writer


def _read_band_tables(paths: Sequence[Path], options: BandOptions, job: Job) -> Imported:
    from workbench.methods.clones.io.band_cells import read_band_tables

    return read_band_tables(paths, options, job)


def _read_peak_tables(paths: Sequence[Path], options: PeakOptions, job: Job) -> Imported:
    from workbench.methods.clones.io.peaks import read_peak_tables

    return read_peak_tables(paths, options, job)


READERS = (
    fpc_reader.READER,
    bands.READER,
    Reader(
        "band-table",
        "Table of clones and band sizes",
        TABLE_SUFFIXES,
        detect_band_table,
        _read_band_tables,
        BandOptions,
    ),
    Reader(
        "genemapper",
        "GeneMapper peak table",
        TABLE_SUFFIXES,
        detect_peak_table,
        _read_peak_tables,
        PeakOptions,
    ),
    annotations.READER,
    sequence.READER,
    reference_table.READER,
)
WRITERS = (
    fpc_writer.WRITER,
    create_table_writer(
        "picks", "Pick list of the tiling path", lambda map, data, _: create_pick_list(map, data)
    ),
)
