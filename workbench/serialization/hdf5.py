"""Read and write an HDF5 file of named records, each a tree."""

import io
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np

from workbench.core.array_types import AnyArray
from workbench.core.errors import InputError
from workbench.io.atomic_writes import replace_atomically
from workbench.serialization import converters

FORMAT_NAME = b"contig-workbench"
FORMAT_VERSION = 2
CHUNK_BYTES = 1 << 22  # h5py holds the GIL during a call, so arrays are transferred in chunks
DAMAGED_MESSAGE = "the project file is damaged; it was left as it is"


class StoredFile(NamedTuple):
    format_version: int
    records: dict[str, Any]  # group name -> tree


def write_file(path: Path, records: Mapping[str, Any]) -> None:
    """Replace `path` atomically. The file is built in memory: HDF5 can crash on a full disk."""
    buffer = io.BytesIO()
    with h5py.File(buffer, "w", libver=("v110", "v110")) as file:
        file.attrs["format"] = np.bytes_(FORMAT_NAME)
        file.attrs["format_version"] = FORMAT_VERSION
        for name, tree in records.items():
            _write_record(file.create_group(name), tree)
    with replace_atomically(path) as temporary_path:
        temporary_path.write_bytes(buffer.getbuffer())


def read_file(path: Path) -> StoredFile:
    """Read the record "project" and those that its entry "records" lists."""
    with path.open("rb") as stream:
        if not h5py.is_hdf5(path):
            raise InputError(path, "this is not a Contig Workbench project")
        try:
            with h5py.File(stream, "r") as file:
                version = _read_format_version(file, path)
                reader = _RecordReader(file, max_bytes=path.stat().st_size)
                project = reader.read_record("project")
                records = {name: reader.read_record(name) for name in project["records"]}
                return StoredFile(version, {"project": project} | records)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # HDF5 and JSON raise many exception types
            raise InputError(path, DAMAGED_MESSAGE) from error


def _read_format_version(file: h5py.File, path: Path) -> int:
    if not np.array_equal(file.attrs.get("format"), np.bytes_(FORMAT_NAME)):
        raise InputError(path, "this HDF5 file is not a Contig Workbench project")
    version = int(file.attrs["format_version"])
    if version > FORMAT_VERSION:
        cause = f"a newer Contig Workbench saved this project (format {version}); update to open it"
        raise InputError(path, cause)
    if version < 1:
        raise InputError(path, DAMAGED_MESSAGE)
    return version


def _write_record(group: h5py.Group, tree: Any) -> None:
    names = {id(array): name for name, array in _iterate_arrays(tree, "")}

    def store_array(array: AnyArray) -> str:
        name = names[id(array)]
        if name not in group:
            is_text = converters.is_text(array)
            dataset = _write_array(group, name, converters.pack_text(array) if is_text else array)
            dataset.attrs["text"] = is_text
        return name

    _write_array(
        group, "record.json", np.frombuffer(converters.to_json(tree, store_array), np.uint8)
    )


def _iterate_arrays(tree: Any, name: str) -> Iterator[tuple[str, AnyArray]]:
    """Yield each array with its path in the tree, which becomes its dataset name."""
    if isinstance(tree, np.ndarray):
        yield name.lstrip("/"), tree
    elif isinstance(tree, dict | list | tuple):
        entries = tree.items() if isinstance(tree, dict) else enumerate(tree)
        for index, (key, branch) in enumerate(entries):
            if isinstance(branch, np.ndarray | dict | list | tuple):
                yield from _iterate_arrays(
                    branch, f"{name}/{key if str(key).isidentifier() else index}"
                )


def _write_array(group: h5py.Group, name: str, array: AnyArray) -> h5py.Dataset:
    if not array.size:
        return group.create_dataset(name, array.shape, array.dtype)
    chunk_count = -(-array.nbytes // CHUNK_BYTES)
    chunk_length = -(-len(array) // chunk_count)
    chunks = (chunk_length, *array.shape[1:])
    dataset = group.create_dataset(name, array.shape, array.dtype, chunks=chunks, fletcher32=True)
    for start in range(0, len(array), chunk_length):
        dataset[start : start + chunk_length] = array[start : start + chunk_length]
    return dataset


def _has_plain_storage(dataset: h5py.Dataset) -> bool:
    """Return whether it is fully allocated and uncompressed. HDF5 would load a plug-in for other
    filters.
    """
    properties = dataset.id.get_create_plist()
    filters = {properties.get_filter(index)[0] for index in range(properties.get_nfilters())}
    chunk_fits = math.prod(dataset.chunks or [0]) <= dataset.size
    is_allocated = dataset.id.get_storage_size() >= dataset.nbytes
    return filters <= {h5py.h5z.FILTER_FLETCHER32} and chunk_fits and is_allocated


class _RecordReader:
    """Follows no links, and reads at most `max_bytes`, the size of the file."""

    def __init__(self, file: h5py.File, max_bytes: int) -> None:
        self._file = file
        self._remaining_bytes = max_bytes

    def read_record(self, name: str) -> Any:
        arrays: dict[str, AnyArray] = {}

        def load_array(reference: str) -> AnyArray:
            if reference not in arrays:
                arrays[reference] = self._read_array(f"{name}/{reference}")
            return arrays[reference]

        return converters.from_json(load_array("record.json").tobytes(), load_array)

    def _read_array(self, name: str) -> AnyArray:
        node = self._file
        for part in name.split("/"):
            if not isinstance(node.get(part, getlink=True), h5py.HardLink):
                raise KeyError(name)
            node = node[part]
        if not isinstance(node, h5py.Dataset) or node.is_virtual or node.external:
            raise KeyError(name)
        self._remaining_bytes -= node.nbytes
        if (
            self._remaining_bytes < 0
            or node.dtype.kind not in "biuf"
            or not _has_plain_storage(node)
        ):
            raise ValueError(name)
        array = np.empty(node.shape, node.dtype)
        for chunk in node.iter_chunks() if node.chunks else [...]:
            array[chunk] = node[chunk]
        return converters.unpack_text(array) if node.attrs.get("text") else array
