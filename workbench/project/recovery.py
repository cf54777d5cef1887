"""Load a project with the edits of its journal, and report those that cannot be applied."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from workbench.io.locks import acquire_lock, release_lock
from workbench.project.journal import Journal
from workbench.project.state import ProjectState


class RecoveredState(NamedTuple):
    saved: ProjectState  # as in the project file
    current: ProjectState  # with the journal applied
    notes: list[str]


def recover_state(
    journal: Journal, load_saved_state: Callable[[], ProjectState], read_only: bool
) -> RecoveredState:
    """Replay `journal`, or the one left under the project's former name."""
    while True:
        # The journal comes first: the owner may fold it into the file at any moment.
        data = journal.read_bytes()
        saved = load_saved_state()
        current, is_consistent = journal.replay_entries(data, saved)
        if is_consistent or journal.read_bytes() == data:
            break
    notes = [] if is_consistent else [_preserve_unapplied_edits(journal, read_only)]
    if current is saved:
        for orphan in journal.find_orphans():
            with suppress(PermissionError):  # another user's
                if state := _recover_orphan(orphan, journal, saved, read_only):
                    return state._replace(notes=notes + state.notes)
    return RecoveredState(saved, current, notes)


def _recover_orphan(
    orphan: Journal, journal: Journal, saved: ProjectState, read_only: bool
) -> RecoveredState | None:
    """Apply `orphan` if it continues `saved`. Unless `read_only`, it becomes `journal`."""
    data = orphan.read_bytes()
    current, is_consistent = orphan.replay_entries(data, saved)
    if current is saved:
        return None
    if not read_only:
        try:
            release_lock(acquire_lock(orphan.project_path))
        except TimeoutError:
            note = (
                f"The edits in the journal {orphan.path.name} were not applied: the project is "
                "still open under that name in another window or program."
            )
            return RecoveredState(saved, saved, [note])
        orphan.path.replace(journal.path)
        journal.replay_entries(data, saved)
    notes = [f"The edits in the journal {orphan.path.name} continue this project and were applied."]
    if not is_consistent:
        notes.append(_preserve_unapplied_edits(orphan if read_only else journal, read_only))
    return RecoveredState(saved, current, notes)


def _preserve_unapplied_edits(journal: Journal, read_only: bool) -> str:
    """Copy the journal if it is going to be overwritten; return the note for the user."""
    path = journal.path if read_only else journal.create_backup()
    cause = f" ({journal.schema_error})" if journal.schema_error else ""
    return (
        "The journal held edits that are damaged or belong to another copy of this "
        f"project{cause}. They were not applied, and are kept in {path.name}."
    )
