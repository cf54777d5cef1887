"""The state after each round, saved beside the project so that an interrupted run can resume."""

import hashlib
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np

from workbench.core.errors import InputError
from workbench.methods.optical.aligner.anchors import AlignmentAnchors
from workbench.methods.optical.assembly.assembler import AssemblerState
from workbench.methods.optical.assembly.result import RoundMetrics
from workbench.methods.optical.datasets import SiteMaps
from workbench.methods.optical.schema import SCHEMA
from workbench.serialization import hdf5
from workbench.serialization.schema import RecordSchema, Schema, SchemaError

SUFFIX = ".rounds"
_CHECKPOINT_SCHEMA = Schema(
    *SCHEMA.records.values(),
    RecordSchema(
        "optical.checkpoint",
        AssemblerState,
        "contigs",
        "anchors",
        "noise",
        "margins",
        "use_counts",
        "aligned_count",
        "round",
        "stalled_rounds",
        "full_rounds",
        "max_placed_count",
        "contiguity",
        "converged",
        "resolution_known",
    ),
    RecordSchema(
        "optical.checkpoint_anchors",
        AlignmentAnchors,
        "query",
        "target",
        "strand",
        "query_bp",
        "target_bp",
    ),
)


class AssemblyCheckpoint:
    """Valid for one set of data and settings; any other run starts over and replaces the file."""

    def __init__(
        self, project_path: Path | None, datasets: Sequence[SiteMaps], settings: object
    ) -> None:
        self.path = project_path and project_path.with_name(project_path.name + SUFFIX)
        digest = hashlib.sha256(f"{version('contig-workbench')} {settings!r}".encode())
        for maps in datasets:
            for column in (maps.offsets, maps.positions, maps.lengths):
                digest.update(np.ascontiguousarray(column).data)
        self._key = digest.hexdigest()

    def load_state(self) -> tuple[AssemblerState, list[RoundMetrics]] | None:
        if not self.path or not self.path.is_file():
            return None
        try:
            saved = hdf5.read_file(self.path).records["project"]
            if saved.get("key") != self._key:
                return None
            state = _CHECKPOINT_SCHEMA.decode_record(saved["state"], AssemblerState)
            return state, [
                SCHEMA.decode_record(metrics, RoundMetrics) for metrics in saved["rounds"]
            ]
        except (InputError, SchemaError):  # a checkpoint is never migrated
            return None

    def save_state(self, state: AssemblerState, rounds: list[RoundMetrics]) -> None:
        if self.path:
            saved: dict[str, object] = {
                "key": self._key,
                "state": _CHECKPOINT_SCHEMA.encode_record(state),
            }
            saved |= {
                "rounds": [SCHEMA.encode_record(metrics) for metrics in rounds],
                "records": [],
            }
            hdf5.write_file(self.path, {"project": saved})

    def delete_file(self) -> None:
        if self.path:
            self.path.unlink(missing_ok=True)
