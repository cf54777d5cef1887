"""Record which files an import reads, so that no output replaces them."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

SAMPLE_BYTES = 1 << 20  # hashed at each end of a file, so that the cost is independent of its size

_input_paths: ContextVar[set[Path] | None] = ContextVar("input_paths", default=None)


@contextmanager
def track_inputs() -> Iterator[set[Path]]:
    """Yield the set to which `record_input` adds on this thread."""
    input_paths: set[Path] = set()
    token = _input_paths.set(input_paths)
    try:
        yield input_paths
    finally:
        _input_paths.reset(token)


def record_input(path: Path) -> None:
    if (input_paths := _input_paths.get()) is not None:
        input_paths.add(path)


def compute_sample_digest(path: Path) -> str:
    """Return a SHA-256 prefix of the file's size and its first and last `SAMPLE_BYTES`."""
    size = path.stat().st_size
    with path.open("rb") as file:
        digest = hashlib.sha256(f"{size}\n".encode() + file.read(SAMPLE_BYTES))
        file.seek(max(size - SAMPLE_BYTES, SAMPLE_BYTES))
        digest.update(file.read(SAMPLE_BYTES))
    return digest.hexdigest()[:32]
