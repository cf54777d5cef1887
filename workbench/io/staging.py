"""Staging directories, in which an output and its sidecars are completed before any is moved."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from workbench.io import atomic_writes
from workbench.io.locks import acquire_lock, release_lock

LOCK_TIMEOUT_SECONDS = 10  # another process holds a new lock only while it tests for staleness
MAX_PARTIAL_AGE_SECONDS = 3600  # a partial file has no lock; one that is in use is being modified


@contextmanager
def create_staging_directory(path: Path) -> Iterator[Path]:
    """Yield an empty directory on the file system of `path`'s directory; remove it on exit."""
    remove_stale_partials(path.parent)
    with atomic_writes.reserve_partial_path(path) as partial_directory:
        partial_directory.mkdir()
        lock = acquire_lock(partial_directory / "owner", LOCK_TIMEOUT_SECONDS)
        try:
            (staging_directory := partial_directory / "files").mkdir()
            yield staging_directory
        finally:
            release_lock(lock)


def remove_stale_partials(directory: Path) -> None:
    """Remove the unfinished outputs of killed processes."""
    for partial_path in directory.glob(atomic_writes.PARTIAL_PATTERN):
        with suppress(OSError):  # includes the timeout of a lock whose owner is running
            if partial_path.is_dir():
                lock = acquire_lock(partial_path / "owner")
                atomic_writes.remove_partial(partial_path / "files")
                release_lock(lock)
                partial_path.rmdir()
            elif time.time() - partial_path.stat().st_mtime > MAX_PARTIAL_AGE_SECONDS:
                partial_path.unlink()


def move_staged_file(staged_path: Path, destination: Path) -> None:
    if destination.is_symlink():  # its target may be on another file system
        with atomic_writes.replace_atomically(destination) as temporary:
            shutil.copyfile(staged_path, temporary)
        return
    destination.parent.mkdir(exist_ok=True)
    atomic_writes.copy_permissions(destination, staged_path)
    staged_path.replace(destination)
    atomic_writes.sync_directory(destination.parent)
