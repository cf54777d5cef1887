"""Write a file so that a crash or a full disk leaves the old version intact."""

import errno
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PARTIAL_SUFFIX = ".partial"
PARTIAL_PATTERN = f".*.{'[0-9a-f]' * 8}{PARTIAL_SUFFIX}"
# How network and FUSE file systems reject fsync or flock.
UNSUPPORTED_ERRNOS = {errno.EINVAL, errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP}

_active_partials: set[Path] = set()


@contextmanager
def replace_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to; it replaces `path` once it is synced to disk."""
    if path in _active_partials:  # the enclosing call flushes and renames it
        yield path
        return
    path = path.resolve()
    with reserve_partial_path(path) as temporary:
        temporary.touch()
        copy_permissions(path, temporary)
        yield temporary
        with temporary.open("rb+") as file:
            sync_file(file.fileno())
        temporary.replace(path)
    sync_directory(path.parent)


@contextmanager
def reserve_partial_path(path: Path) -> Iterator[Path]:
    """Yield an unused hidden path beside `path`, and remove whatever is there on exit.

    An `OSError` in the block is reported for `path`.
    """
    partial_path = path.with_name(f".{path.name}.{secrets.token_hex(4)}{PARTIAL_SUFFIX}")
    _active_partials.add(partial_path)
    try:
        yield partial_path
    except OSError as error:
        if error.strerror is None:  # polars sets only the message
            error.strerror = str(error).partition(" (os error")[0]
        if error.filename is None or partial_path.name in str(error.filename):
            error.filename = str(path)
        raise
    finally:
        remove_partial(partial_path)
        _active_partials.discard(partial_path)


def remove_partial(partial_path: Path) -> None:
    with suppress(OSError):
        if partial_path.is_dir():
            shutil.rmtree(partial_path, ignore_errors=True)
        else:
            partial_path.unlink()


def remove_active_partials() -> None:
    """Remove this process's unfinished files, immediately before it is terminated."""
    for partial_path in _active_partials.copy():
        remove_partial(partial_path)


def copy_permissions(source: Path, destination: Path) -> None:
    with suppress(OSError):  # `source` may not exist, and SMB and FAT reject chmod
        shutil.copymode(source, destination)


def sync_file(descriptor: int) -> None:
    """Flush to the storage device, as far as the file system supports that."""
    if sys.platform == "darwin":  # there, fsync leaves the data in the drive's cache
        import fcntl

        with suppress(OSError):  # SMB rejects F_FULLFSYNC
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in UNSUPPORTED_ERRNOS:
            raise


def sync_directory(directory: Path) -> None:
    """Flush `directory`, ignoring errors: Windows and many shared drives do not support it."""
    with suppress(OSError):
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            sync_file(descriptor)
        finally:
            os.close(descriptor)
