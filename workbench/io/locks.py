"""Inter-process locks that also work on file systems without `flock`."""

from contextlib import suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLock

from workbench.io.atomic_writes import UNSUPPORTED_ERRNOS


def acquire_lock(path: Path, timeout_seconds: float = 0) -> BaseFileLock:
    """Return the held lock `path`.lock; raise `filelock.Timeout` if it has another owner."""
    lock: BaseFileLock = FileLock(f"{path}.lock", thread_local=False, fallback_to_soft=False)
    try:
        lock.acquire(timeout_seconds)
    except OSError as error:
        if error.errno not in UNSUPPORTED_ERRNOS:
            raise
        with suppress(OSError):
            Path(lock.lock_file).unlink()
        # The existence of this file is the lock; filelock breaks it if its process has ended.
        lock = SoftFileLock(f"{path}.softlock", thread_local=False)
        lock.acquire(max(timeout_seconds, 0.2))
    return lock


def release_lock(lock: BaseFileLock) -> None:
    with suppress(OSError):
        # Unlinked while it is held: filelock does not accept a lock on an unlinked file.
        if not isinstance(lock, SoftFileLock):
            Path(lock.lock_file).unlink()
    with suppress(OSError):
        lock.release()
