"""The append-only file beside a project that holds the edits made since it was saved."""

import shutil
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from workbench.core.datasets import generate_id
from workbench.io.atomic_writes import sync_directory, sync_file
from workbench.project.state import JournalEntry, ProjectState, decode_entry, encode_entry
from workbench.serialization import frames
from workbench.serialization.schema import SchemaError

JOURNAL_SUFFIX = ".journal"
TAIL_BYTES = 32  # compared to detect another writer; they include the last frame's Adler-32


class Journal:
    def __init__(self, project_path: Path) -> None:
        self.path = project_path.with_name(project_path.name + JOURNAL_SUFFIX)
        self.schema_error: SchemaError | None = None  # what ended the last replay, if anything
        self._valid_length = 0  # bytes of valid frames; the next append overwrites the rest
        self._signature = 0, b""  # size and tail when it was last read or written

    @property
    def project_path(self) -> Path:
        return self.path.with_suffix("")

    def find_orphans(self) -> Iterator["Journal"]:
        """Yield the other journals in this directory whose project file is missing."""
        for path in sorted(self.path.parent.glob(f"?*{JOURNAL_SUFFIX}")):
            if path != self.path and path.is_file() and not path.with_suffix("").exists():
                yield Journal(path.with_suffix(""))

    def is_modified(self) -> bool:
        """Return whether another program has written or removed the file."""
        return self._read_signature() != self._signature

    def _read_signature(self) -> tuple[int, bytes]:
        try:
            with self.path.open("rb") as file:
                size = file.seek(0, 2)
                file.seek(max(size - TAIL_BYTES, 0))
                return size, file.read()
        except FileNotFoundError:
            return 0, b""

    def read_bytes(self) -> bytes:
        try:
            return self.path.read_bytes()
        except FileNotFoundError:
            return b""

    def replay_entries(self, data: bytes, saved: ProjectState) -> tuple[ProjectState, bool]:
        """Return `saved` with the later entries applied, and whether no edit was skipped.

        A truncated last frame does not count: its edit was never acknowledged.
        """
        self._signature = len(data), data[-TAIL_BYTES:]
        state, valid_length, is_own_journal = saved, 0, False
        self.schema_error = None
        try:
            for tree, end_offset in frames.unpack_frames(data):
                entry = decode_entry(tree)
                if entry.parent == state.token and entry.map in state.histories:
                    state, is_own_journal = state.apply_entry(entry), True
                elif is_own_journal:
                    break
                else:
                    is_own_journal = entry.token == saved.token
                valid_length = end_offset
        except Exception as error:  # an invalid entry ends the replay, and is reported
            self.schema_error = error if isinstance(error, SchemaError) else None
        self._valid_length = valid_length if is_own_journal else 0
        return state, _is_truncated_frame(data[self._valid_length :])

    def create_backup(self) -> Path:
        backup_path = self.path.with_name(f"{self.path.name}.unused-{generate_id()[:6]}")
        shutil.copyfile(self.path, backup_path)
        return backup_path

    def append_entry(self, entry: JournalEntry) -> None:
        """Append `entry`, and return once it is on disk."""
        frame = frames.pack_frame(encode_entry(entry))
        try:
            with self.path.open("ab") as file:
                file.truncate(self._valid_length)
                file.write(frame)
                file.flush()
                sync_file(file.fileno())
        finally:
            self._signature = self._read_signature()
        if not self._valid_length:
            sync_directory(self.path.parent)
        self._valid_length += len(frame)

    def remove_file(self) -> None:
        """Remove the file, unless another program has written to it. Never raises."""
        with suppress(OSError):  # a journal that remains is recognised as folded
            if not self.is_modified():
                self.path.unlink(missing_ok=True)
            if not self.path.exists():
                self._signature = 0, b""
        self._valid_length = 0


def _is_truncated_frame(remainder: bytes) -> bool:
    if len(remainder) < frames.HEADER.size or not any(remainder):
        return True
    if frames.HEADER.size + frames.HEADER.unpack_from(remainder)[0] <= len(remainder):
        return False
    # A corrupt length also points past the end, but then the zlib stream is complete or invalid.
    decompressor = zlib.decompressobj()
    payload = remainder[frames.HEADER.size :].rstrip(b"\0")
    try:
        decompressor.decompress(payload, frames.MAX_COMPRESSION_RATIO * len(remainder))
    except zlib.error:
        return False
    return not decompressor.eof
