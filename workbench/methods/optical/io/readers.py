"""Read each format's files into datasets. Several molecule files form one dataset.

Imports inside functions keep numba and scipy from the readers that need neither.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from workbench.compute.jobs import Job
from workbench.core.errors import InputError
from workbench.core.settings import Settings
from workbench.io.paths import describe_sources, get_stem
from workbench.methods.optical.alignment.result import AlignmentResult
from workbench.methods.optical.datasets import Molecules, SiteMaps, concatenate_maps
from workbench.methods.optical.io import bnx, cmap, fragments, smap, tracks, xmap
from workbench.methods.optical.io.cmap import apply_key_file, get_key_path
from workbench.methods.optical.review.variants.report import format_variant_counts
from workbench.methods.optical.settings import ChannelOptions, CmapOptions, DigestOptions
from workbench.methods.optical.variants.list_map import create_variant_list_map
from workbench.plugins.interfaces import Imported, combine_imports
from workbench.sequences.fasta import read_fasta


def _read_datasets(paths: Sequence[Path], read: Callable[[Path], SiteMaps]) -> Imported:
    datasets = [read(path) for path in paths]
    if not all(isinstance(dataset, Molecules) for dataset in datasets):
        return Imported(tuple(datasets))
    combined = concatenate_maps(datasets)
    renamed = combined.names.tolist() != [
        name for dataset in datasets for name in dataset.names.tolist()
    ]
    note = "The files use the same names, so those of all but one now end in _set2 and so on."
    return Imported((combined,), notes=(note,) * renamed)


def read_bnx(paths: Sequence[Path], options: ChannelOptions, job: Job) -> Imported:
    return _read_datasets(paths, lambda path: bnx.read_bnx(path, options.colour, job))


def read_cmap(paths: Sequence[Path], options: CmapOptions, _: Job) -> Imported:
    """A sidecar key that does not match is skipped with a note; an explicit key must match."""
    datasets, notes = [], []
    for path in paths:
        maps = cmap.read_cmap(path, options.colour)
        if options.key:
            maps = apply_key_file(maps, Path(options.key))
        elif get_key_path(path).is_file():
            try:
                maps = apply_key_file(maps, get_key_path(path))
            except InputError as error:
                notes.append(f"The key was not used. {error}.")
        datasets.append(maps)
    return Imported(tuple(datasets), notes=tuple(notes))


def _import_xmap(path: Path, colour: int) -> Imported:
    from workbench.methods.optical.alignment.imported import create_imported_map

    alignments, queries, targets, skipped_count = xmap.read_xmap(path, colour)
    note = f"{skipped_count:,} alignments of another colour in {path.name} were left out."
    map = create_imported_map(get_stem(path), alignments, queries, targets)
    return Imported((queries, targets), (map,), (note,) * bool(skipped_count))


def read_xmap(paths: Sequence[Path], options: ChannelOptions, _: Job) -> Imported:
    return combine_imports([_import_xmap(path, options.colour) for path in paths])


def _import_smap(path: Path) -> Imported:
    """Import the variants, and the XMAP that they refer to if it is in the same directory."""
    dataset, alignments = smap.read_smap(path), Imported(())
    try:
        if xmap_path := smap.find_referenced_xmap(path):
            alignments = _import_xmap(xmap_path, ChannelOptions.colour)
    except InputError as error:
        alignments = Imported((), notes=(f"Its alignments were not imported. {error}.",))
    maps = tuple(
        map.replace(model=replace(map.get_model(AlignmentResult), variants=dataset.variants))
        for map in alignments.maps
    )
    if not maps and len(dataset):
        maps = (create_variant_list_map(dataset),)
    note = f"{path.name}: {format_variant_counts(dataset.variants)}."
    return Imported((*alignments.datasets, dataset), maps, (note, *alignments.notes))


def read_smap(paths: Sequence[Path], _: Settings, __: Job) -> Imported:
    return combine_imports([_import_smap(path) for path in paths])


def read_controls(paths: Sequence[Path], _: Settings, __: Job) -> Imported:
    return Imported(tuple(map(smap.read_smap, paths)))


def read_bed(paths: Sequence[Path], _: Settings, __: Job) -> Imported:
    return Imported(tuple(map(tracks.read_bed, paths)))


def read_gff(paths: Sequence[Path], _: Settings, __: Job) -> Imported:
    return Imported(tuple(map(tracks.read_gff, paths)))


def read_rmaps(paths: Sequence[Path], _: Settings, __: Job) -> Imported:
    return _read_datasets(paths, fragments.read_rmaps)


def read_maligner(paths: Sequence[Path], _: Settings, __: Job) -> Imported:
    return _read_datasets(paths, fragments.read_maligner)


def read_xml(paths: Sequence[Path], _: Settings, __: Job) -> Imported:
    return _read_datasets(paths, fragments.read_xml)


def read_digest(paths: Sequence[Path], options: DigestOptions, job: Job) -> Imported:
    from workbench.methods.optical.io import digestion

    def digest_file(path: Path) -> SiteMaps:
        if not options.enzyme:
            cause = "name the enzyme to digest it with (--enzyme); no molecule file has named one"
            raise InputError(path, cause)
        maps = digestion.digest_sequences(read_fasta(path), options.enzyme, job)
        if not len(maps.positions):
            raise InputError(path, f"it holds no site of {options.enzyme}")
        return maps.replace(**describe_sources(path))

    return _read_datasets(paths, digest_file)


READ_FUNCTIONS: dict[str, Callable[[Sequence[Path], Any, Job], Imported]] = {
    "bnx": read_bnx,
    "cmap": read_cmap,
    "rmaps": read_rmaps,
    "maligner": read_maligner,
    "xml": read_xml,
    "digest": read_digest,
    "xmap": read_xmap,
    "smap": read_smap,
    "control-smap": read_controls,
    "bed-track": read_bed,
    "gff": read_gff,
}
