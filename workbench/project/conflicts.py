"""Detect that another program has replaced the file of an open project."""

import itertools
from pathlib import Path

from workbench.core.errors import WorkbenchError
from workbench.project.state import ProjectState, load_state

FileSignature = tuple[int, int, int] | None  # inode, size and mtime; None for a missing file
StateKey = tuple[str, ...]


def read_file_signature(path: Path) -> FileSignature:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def get_state_key(state: ProjectState) -> StateKey:
    """Identify a state: every edit changes the token, and datasets are immutable."""
    return state.token, *state.datasets, *state.histories


def has_other_state(path: Path, signature: FileSignature, *known_states: StateKey) -> bool:
    """Return whether overwriting `path` would lose work. A sync client may only have touched it."""
    if read_file_signature(path) in (signature, None):
        return False
    try:
        return get_state_key(load_state(path)) not in known_states
    except WorkbenchError:  # of a newer format, or still being transferred
        return True


def find_conflict_path(path: Path) -> Path:
    paths = (path.with_stem(f"{path.stem} (conflict {number})") for number in itertools.count(1))
    return next(candidate for candidate in paths if not candidate.exists())
