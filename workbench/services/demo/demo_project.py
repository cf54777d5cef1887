"""The demo: one simulated genome with every kind of evidence.

Its maps are prebuilt (see `generator`), so that a first run needs no compilation.
"""

import hashlib
import lzma
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.datasets import generate_id
from workbench.maps import edits
from workbench.maps.history import History
from workbench.maps.model import Map
from workbench.methods.anchoring.datasets import ContigSequences
from workbench.project.project import Project

DEMO_ARCHIVE = files("resources") / "demo.cwb.xz"
BUILT_MAP_NAME = "Clones as built"
PRACTICE_MAP_NAME = "Clones for practice"
ANCHORED_MAP_NAME = "Anchored sequence"
PRACTICE_NOTE = (
    f'This is "{BUILT_MAP_NAME}" with two mistakes put in on purpose: '
    "two contigs were joined wrongly, and one was broken."
)


def build_demo(path: Path, job: Job) -> None:
    job.report_progress("Unpacking the demo")
    with TemporaryDirectory() as directory:
        (unpacked := Path(directory) / "demo.cwb").write_bytes(
            lzma.decompress(DEMO_ARCHIVE.read_bytes())
        )
        archived = Project(unpacked, read_only=True)
    datasets = [
        fill_random_bases(dataset) if isinstance(dataset, ContigSequences) else dataset
        for dataset in archived.datasets
    ]
    with Project(path, create=True) as project:
        project.add(datasets, archived.maps)


def fill_random_bases(contigs: ContigSequences) -> ContigSequences:
    """Return `contigs` with deterministic random bases, which would not compress if stored."""
    bases = hashlib.shake_128(b"demo").digest(len(contigs.packed))
    return replace(contigs, packed=np.frombuffer(bases, np.uint8))


def inject_errors(built: Map) -> Map:
    """Return `built` with one wrong join and one false break, for the tutorial."""
    first, second, third, *_ = sorted(built.groups, key=lambda key: -len(built.rows(key)))
    placements, rows = built.placements, built.rows(second)
    join = edits.create_end_to_end_join(built, first, third)
    overlap = (placements.end - placements.start)[rows].mean() / 3
    map = (
        History(built)
        .apply_edit(edits.merge(built, join._replace(offset=join.offset - overlap)))
        .map
    )
    map = (
        History(map)
        .apply_edit(edits.split(map, second, placements.middle[rows[len(rows) // 2]]))
        .map
    )
    notes = (PRACTICE_NOTE, *built.provenance.notes)
    return map.replace(
        id=generate_id(),
        name=PRACTICE_MAP_NAME,
        constraints={},
        provenance=replace(built.provenance, notes=notes),
    )
