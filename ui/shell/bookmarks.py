"""Where the user left off in each recent project, stored in the preferences directory."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ui.session import Session
from ui.widgets.preferences import MAX_RECENT_PROJECTS
from workbench.io.atomic_writes import replace_atomically
from workbench.maps.history import History
from workbench.project.project import Project

DIRECTORY_NAME = "bookmarks"


class Bookmark(NamedTuple):
    map_id: str
    state: str  # from `_identify_state`; the other fields hold only for that state
    group: int | None
    span: Sequence[float]
    queue: Sequence[Sequence[Any]]  # the fields of each `QueueEntry`


def _identify_state(project_map_count: int, history: History) -> str:
    last_time = history.done[-1].time if history.done else 0
    return f"{project_map_count} {len(history.done)} {last_time!r}"


def _get_path(directory: Path, project: Project) -> Path:
    digest = hashlib.sha256(bytes(project.path)).hexdigest()[:24]
    return directory / DIRECTORY_NAME / f"{digest}.json"


def create_bookmark(session: Session, queue: Sequence[Sequence[Any]]) -> Bookmark:
    state = _identify_state(len(session.project.maps), session.history)
    left, right = session.span
    return Bookmark(session.map.id, state, session.group, (float(left), float(right)), queue)


def save_bookmark(directory: Path, project: Project, bookmark: Bookmark) -> None:
    """Write `bookmark`, and delete the oldest ones. A failure loses only the position."""
    path = _get_path(directory, project)
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with replace_atomically(path) as temporary:
            temporary.write_text(json.dumps(bookmark._asdict()), encoding="utf-8")
        by_age = sorted(path.parent.glob("*.json"), key=lambda file: -file.stat().st_mtime)
        for stale_path in by_age[MAX_RECENT_PROJECTS:]:
            stale_path.unlink()


def load_bookmark(directory: Path, project: Project) -> Bookmark | None:
    """Return the project's bookmark, unless its map was edited or a map was added elsewhere."""
    try:
        bookmark = Bookmark(**json.loads(_get_path(directory, project).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None
    maps = [map for map in project.maps if map.id == bookmark.map_id]
    is_current = maps and bookmark.state == _identify_state(
        len(project.maps), project.history(maps[0])
    )
    return bookmark if is_current else None
