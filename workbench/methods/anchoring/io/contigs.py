"""FASTA files as contigs to anchor."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from workbench.compute.jobs import Job
from workbench.core.errors import InputError
from workbench.core.settings import Settings
from workbench.io.paths import describe_sources
from workbench.methods.anchoring.datasets import ContigSequences
from workbench.plugins.interfaces import Imported, Reader
from workbench.sequences.fasta import FASTA_SUFFIXES, FastaRecord, detect_fasta, read_fasta


def _read_contigs(paths: Sequence[Path], _: Settings, job: Job) -> Imported:
    path_by_name: dict[str, Path] = {}
    empty_names: list[str] = []

    def iter_records() -> Iterator[FastaRecord]:
        for path in paths:
            for record in read_fasta(path):
                job.raise_if_cancelled()
                if path_by_name.setdefault(record.name, path) != path:
                    raise InputError(
                        path, f"{record.name} is also in {path_by_name[record.name].name}"
                    )
                if len(record.bases):
                    yield record
                else:
                    empty_names.append(record.name)

    data = ContigSequences.from_records(iter_records(), **describe_sources(*paths))
    if not len(data):
        raise InputError(paths[0], "it holds no bases")
    notes = [
        f"Left out {len(empty_names):,} sequences with no bases, such as {name}."
        for name in empty_names
    ]
    return Imported((data,), notes=tuple(notes[:1]))


READER = Reader(
    "contigs",
    "Sequence contigs to anchor (FASTA)",
    FASTA_SUFFIXES,
    lambda path, head: 0.95 * bool(detect_fasta(path, head)),
    _read_contigs,
)
