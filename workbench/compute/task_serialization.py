"""Serialize a function and its closure for cluster workers, with large arrays out of band."""

import io
import pickle
import pkgutil
import sys
import threading
from collections.abc import Callable, Sequence
from typing import Any

import cloudpickle
from numba.core.dispatcher import Dispatcher

from workbench.compute.installation import compute_code_digest
from workbench.core.errors import WorkbenchError

MIN_OUT_OF_BAND_BYTES = 1 << 18  # larger arrays are sent separately, so that workers can cache them
VERSION_MISMATCH_MESSAGE = (
    "The cluster has another release of Contig Workbench or of Python than this computer, or none. "
    "Install the same ones there, and start the cluster again."
)


def get_version_signature() -> str:
    return f"{compute_code_digest()} on Python {sys.version_info.major}.{sys.version_info.minor}"


class _TaskPickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        # Pickled by name, so that a worker loads its cached kernel instead of compiling a copy.
        if isinstance(value, Dispatcher):
            function = value.py_func
            return pkgutil.resolve_name, (f"{function.__module__}:{function.__qualname__}",)
        return super().reducer_override(value)


class SerializedTask:
    """A pickled function that each worker deserializes once."""

    def __init__(self, version_signature: str, content: bytes) -> None:
        self._version_signature = version_signature
        self._content = content
        self._work: Callable[[int], Any] | None = None
        self._load_lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return SerializedTask, (self._version_signature, self._content)

    def __sizeof__(self) -> int:
        return len(self._content)

    def run_blocks(self, arrays: Sequence[bytearray], blocks: range) -> list[Any]:
        with self._load_lock:
            if self._version_signature != get_version_signature():
                raise WorkbenchError(VERSION_MISMATCH_MESSAGE)
            work = self._work = self._work or pickle.loads(self._content, buffers=arrays)
        return [work(block) for block in blocks]


def serialize_task(work: Callable[[int], Any]) -> tuple[bytes, list[memoryview]]:
    """Return the pickled `work` and the array buffers that `SerializedTask.run_blocks` needs."""
    content, arrays = io.BytesIO(), []

    def is_in_band(buffer: pickle.PickleBuffer) -> bool:
        if (raw := buffer.raw()).nbytes >= MIN_OUT_OF_BAND_BYTES:
            arrays.append(raw)
        return raw.nbytes < MIN_OUT_OF_BAND_BYTES

    _TaskPickler(content, protocol=5, buffer_callback=is_in_band).dump(work)
    return content.getvalue(), arrays
