"""An open project. Every change is on disk before the call that makes it returns."""

import glob
import logging
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, TypeVar

from filelock import BaseFileLock, Timeout

from workbench.core.datasets import Dataset
from workbench.core.errors import EditError, ProjectConflictError, WorkbenchError
from workbench.io.atomic_writes import PARTIAL_SUFFIX, remove_partial, replace_atomically
from workbench.io.locks import acquire_lock, release_lock
from workbench.maps.analyzer import MapAnalyzer
from workbench.maps.edits import LAYOUT_OPERATIONS
from workbench.maps.history import Edit, History
from workbench.maps.model import Map
from workbench.plugins.interfaces import Imported
from workbench.plugins.registry import load_method
from workbench.project import conflicts, validation
from workbench.project.journal import Journal
from workbench.project.recovery import recover_state
from workbench.project.schema import encode_dataset
from workbench.project.state import JournalEntry, ProjectState, load_state, save_state
from workbench.serialization.converters import are_trees_equal

PROJECT_SUFFIX = ".cwb"

NamedRecord = TypeVar("NamedRecord", Dataset, Map)
StateChange = Callable[[ProjectState], ProjectState]

_logger = logging.getLogger("workbench")


class Project:
    """A project file with its journal and lock. Thread-safe: edits continue during a save."""

    def __init__(self, path: Path | str, create: bool = False, read_only: bool = False) -> None:
        """Open `path`. With `create`, a missing file is written when the first dataset is added."""
        self.path = Path(path).resolve()
        self.notes: list[str] = []  # messages for the user about the journal and conflicts
        self.read_only_reason = "it was opened for reading" if read_only else ""
        self._file_lock: BaseFileLock | None = None
        self._unreported_conflict = ""
        self._has_saved = False
        self._journal = Journal(self.path)
        self._save_lock = threading.RLock()  # acquired before `_edit_lock`
        self._edit_lock = threading.RLock()
        self._analyzer_lock = threading.RLock()
        self._analyzers: dict[str, MapAnalyzer] = {}
        (self.path.parent if create else self.path).stat()
        if not read_only:
            self._acquire_lock()
        try:
            self._load_state(create)
        except BaseException:
            self._release_lock()
            raise

    def _acquire_lock(self) -> None:
        try:
            self._file_lock = acquire_lock(self.path)
        except Timeout:
            self.read_only_reason = "it is open in another window or program"
        except OSError as error:
            self.read_only_reason = f"its folder cannot be written to ({error.strerror})"

    def _release_lock(self) -> None:
        if self._file_lock:
            release_lock(self._file_lock)
            self._file_lock = None

    def _load_state(self, create: bool) -> None:
        self._file_signature = conflicts.read_file_signature(self.path)
        saved, self._state, self.notes = recover_state(
            self._journal,
            lambda: ProjectState() if create and not self.path.exists() else load_state(self.path),
            self.read_only,
        )
        self._saved_token = saved.token
        self._saved_state_key = conflicts.get_state_key(saved)
        for note in self.notes:
            _logger.warning(note)
        if self.read_only:
            return
        if not self.has_unfolded_edits:
            self._journal.remove_file()
        pattern = f".{glob.escape(self.path.name)}.{'?' * 8}{PARTIAL_SUFFIX}"
        for partial_path in self.path.parent.glob(pattern):
            remove_partial(partial_path)

    @property
    def read_only(self) -> bool:
        return bool(self.read_only_reason)

    @property
    def has_unfolded_edits(self) -> bool:
        return self._state.token != self._saved_token

    @property
    def datasets(self) -> list[Dataset]:
        return list(self._state.datasets.values())

    @property
    def maps(self) -> list[Map]:
        """Oldest first."""
        return [history.map for history in self._state.histories.values()]

    def map(self, name: str | None = None) -> Map:
        """Return the current state of the map with this name or id; by default the newest map."""
        maps = self.maps
        if name is None and maps:
            return maps[-1]
        if name is not None and (map := self._find_unique_record(maps, name)):
            return map
        known_names = ", ".join(map.name for map in maps)
        reason = f"no map called {name}; it has {known_names}" if maps else "no map yet"
        raise WorkbenchError(f"{self.path.name} has {reason}.")

    def history(self, map: Map) -> History:
        if history := self._state.histories.get(map.id):
            return history
        raise WorkbenchError(f'The map "{map.name}" is not in {self.path.name}.')

    def datasets_of(self, map: Map) -> list[Dataset]:
        return [self._state.datasets[dataset_id] for dataset_id in map.datasets]

    def get_analyzer(self, map: Map) -> MapAnalyzer:
        """Return the map's analyzer. The first call for each map is slow."""
        with self._analyzer_lock:
            if map.id not in self._analyzers:
                method = load_method(map.method)
                self._analyzers[map.id] = method.create_analyzer(map, self.datasets_of(map))
            return self._analyzers[map.id]

    def add(self, datasets: Iterable[Dataset] = (), maps: Iterable[Map] = ()) -> list[Map]:
        """Add `datasets` and `maps`, and save. Return the maps, with names made unique."""
        self.require_writable()
        with self._save_lock:
            new_datasets = {dataset.id: dataset for dataset in datasets}
            new_histories: dict[str, History] = {}
            used_names = {map.name for map in self.maps}
            for map in maps:
                new_histories[map.id] = History(
                    map.replace(name=_make_unique_name(map.name, used_names))
                )
                used_names.add(new_histories[map.id].map.name)

            # Validate now, so that the saved file opens again.
            for dataset in new_datasets.values():
                validation.validate_dataset(dataset)
            for history in new_histories.values():
                validation.validate_history(history, self._state.datasets | new_datasets)

            def add_records(state: ProjectState) -> ProjectState:
                return replace(
                    state,
                    datasets=state.datasets | new_datasets,
                    histories=state.histories | new_histories,
                )

            self._write_state(add_records)
        return [history.map for history in new_histories.values()]

    def delete(self, datasets: Iterable[Dataset] = (), maps: Iterable[Map] = ()) -> None:
        """Remove `datasets` and `maps`, and save. This cannot be undone."""
        self.require_writable()
        dataset_ids = {dataset.id for dataset in datasets}
        map_ids = {map.id for map in maps}
        # Block edits: the journal could not be replayed past an edit of a deleted map.
        with self._save_lock, self._edit_lock:
            histories = {map.id: self.history(map) for map in self.maps if map.id not in map_ids}
            for history in histories.values():
                for dataset_id in dataset_ids.intersection(history.map.datasets):
                    names = history.map.name, self._state.datasets[dataset_id].name
                    raise WorkbenchError('The map "{}" needs "{}"; delete it first.'.format(*names))
            remaining_datasets = {
                dataset.id: dataset for dataset in self.datasets if dataset.id not in dataset_ids
            }
            self._write_state(
                lambda state: replace(state, datasets=remaining_datasets, histories=histories)
            )
        for map_id in map_ids:
            self._analyzers.pop(map_id, None)

    def deduplicate_import(self, imported: Imported) -> Imported:
        """Return `imported` with each dataset replaced by an identical stored one, if any."""
        datasets_by_id = {
            dataset.id: self._find_identical_dataset(dataset) for dataset in imported.datasets
        }
        maps = tuple(
            map.replace(
                datasets=tuple(
                    datasets_by_id[dataset_id].id if dataset_id in datasets_by_id else dataset_id
                    for dataset_id in map.datasets
                )
            )
            for map in imported.maps
        )
        return imported._replace(datasets=tuple(datasets_by_id.values()), maps=maps)

    def _find_identical_dataset(self, dataset: Dataset) -> Dataset:
        for existing in self.datasets:
            if (existing.kind, existing.name) != (dataset.kind, dataset.name):
                continue
            candidate = replace(dataset, id=existing.id, source_digests=existing.source_digests)
            if are_trees_equal(encode_dataset(existing), encode_dataset(candidate)):
                return existing
        return dataset

    def _find_unique_record(self, records: Sequence[NamedRecord], name: str) -> NamedRecord | None:
        matches = [record for record in records if name in (record.name, record.id)]
        if len(matches) > 1:
            ids = ", ".join(record.id for record in matches)
            raise WorkbenchError(
                f'The name "{name}" is ambiguous in {self.path.name}; give one of these ids '
                f"(oldest first): {ids}."
            )
        return matches[0] if matches else None

    def format_label(self, record: Dataset | Map) -> str:
        """Return the quoted name, with the id if another record of its type has that name."""
        records = self.maps if isinstance(record, Map) else self.datasets
        is_ambiguous = any(other.name == record.name and other.id != record.id for other in records)
        return f'"{record.name}" (id {record.id})' if is_ambiguous else f'"{record.name}"'

    def dataset(self, name: str) -> Dataset:
        """Return the dataset with this name or id. An ambiguous name is an error."""
        if (dataset := self._find_unique_record(self.datasets, name)) is not None:
            return dataset
        known_names = ", ".join(dataset.name for dataset in self.datasets) or "none"
        raise WorkbenchError(f"{self.path.name} has no data called {name}; it has {known_names}.")

    def edit(self, map: Map, edit: Edit) -> Map:
        """Apply `edit`, which was made from `map`, and return the new state.

        Raise `EditError` if `map` is not the current state.
        """
        method = load_method(map.method)
        if edit.operation in LAYOUT_OPERATIONS - method.operations:
            raise EditError(f"That edit does not apply to a map of {method.item_noun}s.")
        return self._append_entry(map, "edit", edit=edit)

    def undo(self, map: Map) -> Map:
        return self._append_entry(map, "undo")

    def redo(self, map: Map) -> Map:
        return self._append_entry(map, "redo")

    def annotate(self, map: Map, position: int, remark: str) -> Map:
        """Set the remark of `history(map).done[position]`."""
        return self._append_entry(map, "annotate", annotation=(position, remark))

    def _append_entry(self, map: Map, action: str, **details: Any) -> Map:
        self.require_writable()
        self._resolve_external_change()
        with self._edit_lock:
            self.require_writable()
            if map is not self.history(map).map and action == "edit":
                raise EditError("The map has changed in the meantime; please try again.")
            entry = JournalEntry(self._state.token, map.id, action, **details)
            state = self._state.apply_entry(entry)
            with self._translate_os_errors("The edit was not made"):
                self._journal.append_entry(entry)
            self._state = state
            return self.history(map).map

    def save(self) -> None:
        """Fold the journal into the project file."""
        self.require_writable()
        with self._save_lock:
            self._write_state(lambda state: state)
        self._raise_if_conflicted()

    def save_copy(self, path: Path | str) -> None:
        """Save to `path`, which must not exist. This also works for a read-only project."""
        if Path(path).exists():
            raise WorkbenchError(f"{path} exists already; choose another name.")
        save_state(Path(path), self._state)

    def _write_state(self, change: StateChange) -> None:
        """Apply `change` and save. The caller holds `_save_lock`."""
        with self._translate_os_errors("The project was not saved; what it held before is safe"):
            saved = change(self._state)
            try:
                with replace_atomically(self.path) as temporary_path:
                    save_state(temporary_path, saved)
                    signature = conflicts.read_file_signature(temporary_path)
                    self._require_no_external_work()  # last, as `save_state` can take seconds
            except ProjectConflictError:
                self._switch_to_conflict_copy(change)
                return
        with self._edit_lock:
            self._state = change(self._state)
            self._mark_saved(saved, signature)

    def _mark_saved(self, state: ProjectState, signature: conflicts.FileSignature) -> None:
        self._saved_token = state.token
        self._saved_state_key = conflicts.get_state_key(state)
        self._file_signature = signature
        self._has_saved = True
        if not self.has_unfolded_edits:
            self._journal.remove_file()

    def _is_file_replaced(self) -> bool:
        known_states = self._saved_state_key, conflicts.get_state_key(self._state)
        return conflicts.has_other_state(self.path, self._file_signature, *known_states)

    def _require_no_external_work(self) -> None:
        with self._edit_lock:
            has_foreign_journal = self._journal.is_modified() and self._journal.path.exists()
        if has_foreign_journal or self._is_file_replaced():
            raise ProjectConflictError

    def _is_externally_modified(self) -> bool:
        with self._edit_lock, self._translate_os_errors("The edit was not made"):
            signature = conflicts.read_file_signature(self.path)
            return signature != self._file_signature or self._journal.is_modified()

    def _resolve_external_change(self) -> None:
        """Save first if the next journal entry would not continue what is on disk."""
        if not self._is_externally_modified():
            return
        with self._save_lock:
            if self._is_externally_modified():  # and not by a save on another thread
                self._write_state(lambda state: state)
                if self._unreported_conflict:
                    _logger.warning(self._unreported_conflict)

    def _switch_to_conflict_copy(self, change: StateChange) -> None:
        """Leave the other program's version at `path`, and continue in a new file beside it."""
        with self._edit_lock:
            copy_path = conflicts.find_conflict_path(self.path)
            state = change(self._state)
            lock = acquire_lock(copy_path)
            try:
                save_state(copy_path, state)
            except BaseException:
                release_lock(lock)
                raise
            self._journal.remove_file()
            self._release_lock()
            self._unreported_conflict = (
                f"Another program changed {self.path.name} while it was open. Both versions are "
                f"kept: the other in {self.path.name}, and yours in {copy_path.name}."
            )
            self.notes.append(self._unreported_conflict)
            self.path = copy_path
            self._file_lock = lock
            self._journal = Journal(copy_path)
            self._state = state
            self._mark_saved(state, conflicts.read_file_signature(copy_path))

    def pop_conflict(self) -> str:
        """Return the message on an unreported conflict, or "". `save` and `close` raise it."""
        message = self._unreported_conflict
        self._unreported_conflict = ""
        return message

    def _raise_if_conflicted(self) -> None:
        if message := self.pop_conflict():
            raise ProjectConflictError(message)

    @contextmanager
    def _translate_os_errors(self, outcome: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = error.strerror or error
            raise WorkbenchError(f"{self.path}: {cause}. {outcome}.") from error

    def require_writable(self) -> None:
        if self.read_only:
            raise WorkbenchError(f"{self.path.name} is read-only: {self.read_only_reason}.")

    def close(self) -> None:
        try:
            # If a replacement has removed what was saved here, only this process still has it.
            if not self.read_only and (
                self.has_unfolded_edits or (self._has_saved and self._is_file_replaced())
            ):
                self.save()
            self._raise_if_conflicted()
        finally:
            with self._save_lock, self._edit_lock:
                self.read_only_reason = "it has been closed"
                self._release_lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _make_unique_name(name: str, used_names: set[str]) -> str:
    candidates = (name, *(f"{name} {number}" for number in range(2, len(used_names) + 2)))
    return next(candidate for candidate in candidates if candidate not in used_names)
