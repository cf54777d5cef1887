"""A snapshot of a project, the journal entries that change it, and the stored form of both."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from workbench.core.array_types import IntArray
from workbench.core.datasets import Dataset, generate_id
from workbench.core.errors import InputError
from workbench.maps.history import Edit, History
from workbench.project import migrations, validation
from workbench.project.schema import (
    CORE_SCHEMA,
    decode_dataset,
    decode_map,
    encode_dataset,
    encode_map,
)
from workbench.serialization import frames, hdf5
from workbench.serialization.converters import Tree
from workbench.serialization.schema import RecordSchema, Schema, SchemaError, validate_keys


@dataclass(frozen=True)
class JournalEntry:
    """Leads from the state whose token is `parent` to the state whose token is `token`."""

    parent: str
    map: str  # its id
    action: str  # "edit", "undo", "redo" or "annotate"
    edit: Edit | None = None
    annotation: tuple[int, str] | None = None  # index of an edit, and its remark
    token: str = field(default_factory=generate_id)


@dataclass(frozen=True)
class ProjectState:
    datasets: dict[str, Dataset] = field(default_factory=dict)
    histories: dict[str, History] = field(default_factory=dict)  # by map id, oldest first
    token: str = field(default_factory=generate_id)

    def apply_entry(self, entry: JournalEntry) -> "ProjectState":
        history = self.histories[entry.map]
        if entry.edit:
            validation.validate_patch(entry.edit.patch, history.map)
            history = history.apply_edit(entry.edit)
        elif entry.annotation:
            history = history.annotate_edit(*entry.annotation)
        elif entry.action in ("undo", "redo"):
            history = history.undo() if entry.action == "undo" else history.redo()
        else:
            raise SchemaError(f'unknown journal action "{entry.action}"')
        validation.validate_placements(history.map)
        return replace(self, histories=self.histories | {entry.map: history}, token=entry.token)


JOURNAL_SCHEMA = Schema(
    *CORE_SCHEMA.records.values(),
    RecordSchema(
        "journal_entry", JournalEntry, "parent", "map", "action", "edit", "annotation", "token"
    ),
)


def encode_entry(entry: JournalEntry) -> Tree:
    """Each frame states its format, since a journal may be continued by a later release."""
    return {"format_version": hdf5.FORMAT_VERSION, "entry": JOURNAL_SCHEMA.encode_record(entry)}


def decode_entry(frame: Tree) -> JournalEntry:
    frame = migrations.migrate_journal_frame(frame)
    validate_keys("journal_frame", frame, ("format_version", "entry"))
    if frame["format_version"] != hdf5.FORMAT_VERSION:
        raise SchemaError(f"unknown format {frame['format_version']}")
    return JOURNAL_SCHEMA.decode_record(frame["entry"], JournalEntry)


def save_state(path: Path, state: ProjectState) -> None:
    records: dict[str, Tree] = {}
    for number, dataset in enumerate(state.datasets.values(), 1):
        records[f"datasets/{number}"] = encode_dataset(dataset)
    for number, history in enumerate(state.histories.values(), 1):
        stacks = {"done": _pack_edits(history.done), "undone": _pack_edits(history.undone)}
        records[f"maps/{number}"] = encode_map(history.map) | {"history": stacks}
    hdf5.write_file(path, {"project": {"token": state.token, "records": list(records)}} | records)


def load_state(path: Path) -> ProjectState:
    stored_file = hdf5.read_file(path)
    try:
        return _decode_state(migrations.migrate_file(stored_file))
    except MemoryError:
        raise
    except SchemaError as error:
        cause = f"{error}; the project file is damaged or from a newer version, and was not changed"
        raise InputError(path, cause) from error
    except Exception as error:  # a malformed record can raise any exception
        raise InputError(path, hdf5.DAMAGED_MESSAGE) from error


def _decode_state(records: dict[str, Tree]) -> ProjectState:
    header = records["project"]
    validate_keys("project", header, ("token", "records"))
    state = ProjectState(token=header["token"])
    for name in header["records"]:
        if name.startswith("datasets/"):
            dataset = decode_dataset(records[name])
            validation.validate_dataset(dataset)
            state.datasets[dataset.id] = dataset
        elif name.startswith("maps/"):
            history = _decode_history(records[name])
            state.histories[history.map.id] = history
        else:
            raise SchemaError(f'unknown record "{name}"')
    for history in state.histories.values():
        validation.validate_history(history, state.datasets)
    return state


def _decode_history(tree: Tree) -> History:
    fields = dict(tree)
    stacks = fields.pop("history")
    validate_keys("history", stacks, ("done", "undone"))
    return History(
        decode_map(fields), _unpack_edits(stacks["done"]), _unpack_edits(stacks["undone"])
    )


def _pack_edits(edits: tuple[Edit, ...]) -> IntArray:
    return frames.pack_stack(CORE_SCHEMA.encode_record(edit) for edit in edits)


def _unpack_edits(stack: IntArray) -> tuple[Edit, ...]:
    return tuple(CORE_SCHEMA.decode_record(tree, Edit) for tree in frames.unpack_stack(stack))
