"""The stored form and validation of clone datasets and maps."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from workbench.core.datasets import Dataset
from workbench.maps.model import Map
from workbench.methods.clone_assembly.schema import (
    CONTIG_MODEL_SCHEMA,
    CONTIG_RECORDS,
    ContigMapModel,
)
from workbench.methods.clones.datasets import (
    MAX_BANDS,
    CloneAnnotations,
    CloneEndPositions,
    CloneMarker,
    CloneMarkerHits,
    CloneReference,
    Fingerprints,
)
from workbench.methods.clones.noise.model import BandAxis, CloneNoiseModel, LaneWarp
from workbench.plugins.schema import DATASET_SCHEMA, MethodSchema
from workbench.serialization.schema import RecordSchema, Schema
from workbench.serialization.shapes import is_ascending, require_all


@dataclass(frozen=True, eq=False)
class CloneMapModel(ContigMapModel):
    """An imported map has no model."""

    band_noise: CloneNoiseModel


BAND_NOISE_RECORDS = (
    RecordSchema(
        "clones.noise",
        CloneNoiseModel,
        "axis",
        "systematic_variance",
        "detection",
        "false_band_rate",
        "comigration_probability",
        "warps",
        "concordance",
        "misplacement",
        vectors="finite[vectors]",
        shifts="finite[lanes]?",
        off_scale="int[excluded] < lanes",
    ),
    RecordSchema(
        "clones.lane_warp",
        LaneWarp,
        knots="finite[warp_knots]",
        displacement="finite[warp_knots]",
        lanes="int[warped] < lanes",
    ),
    RecordSchema(
        "clones.axis", BandAxis, "low", "span", knots="finite[knots]", units="finite[knots]"
    ),
)
_ANNOTATIONS = RecordSchema(
    "clones.annotations",
    CloneAnnotations,
    "hits",
    "markers",
    "remarks",
    "end_positions",
    base=DATASET_SCHEMA,
)
SCHEMA = Schema(
    _ANNOTATIONS,
    RecordSchema(
        "clones.reference",
        CloneReference,
        base=DATASET_SCHEMA,
        group="text[items]",
        start="finite[items]",
        end="finite[items]",
    ),
    RecordSchema("clones.marker_hits", CloneMarkerHits, clone="text[hits]", marker="text[hits]"),
    RecordSchema(
        "clones.end_positions",
        CloneEndPositions,
        clone="text[ends]",
        chromosome="text[ends]",
        bp="finite[ends]",
    ),
    RecordSchema(
        "clones.marker", CloneMarker, "type", "chromosome", "position", "framework", "remarks"
    ),
    RecordSchema(
        "clones.fingerprints",
        Fingerprints,
        "channel_names",
        "insert_kb",
        "tolerance",
        "gel_length",
        "buried_in",
        "sequencing",
        "source_details",
        base=_ANNOTATIONS,
        offsets="offsets[items] < bands",
        bands="finite[bands]",
        channels="uint8[bands] < channels",
        gels="text[items]?",
    ),
    RecordSchema("clones.model", CloneMapModel, "band_noise", base=CONTIG_MODEL_SCHEMA),
    *CONTIG_RECORDS,
    *BAND_NOISE_RECORDS,
)


def validate_dataset(dataset: Dataset) -> None:
    if not isinstance(dataset, Fingerprints):
        SCHEMA.validate_shapes(dataset)
        return
    SCHEMA.validate_shapes(dataset, channels=len(dataset.channel_names))
    require_all(dataset.band_counts <= MAX_BANDS, "offsets")
    require_all(is_ascending(dataset.channels, dataset.offsets), "channels")
    starts = np.append(dataset.offsets, np.flatnonzero(np.diff(dataset.channels)) + 1)
    require_all(is_ascending(dataset.bands, starts), "bands")


def count_clones(datasets: Sequence[Dataset]) -> int:
    """Return the size of the library that the fingerprint datasets form together."""
    libraries = [dataset for dataset in datasets if isinstance(dataset, Fingerprints)]
    if len(libraries) == 1:
        return len(libraries[0])
    return len({name for library in libraries for name in library.names.tolist()})


def validate_axis(axis: BandAxis) -> None:
    require_all(len(axis.knots) > 1 and is_ascending(axis.knots), "axis")
    require_all(is_ascending(axis.units) and axis.units[0] >= 0, "axis")


def validate_map(map: Map, datasets: Sequence[Dataset]) -> None:
    require_all([isinstance(dataset, CloneAnnotations) for dataset in datasets], "datasets")
    require_all(count_clones(datasets) == len(map.items), "items")
    if map.model is not None:
        model = map.get_model(CloneMapModel)
        SCHEMA.validate_shapes(model, items=len(map.items), lanes=len(map.items))
        validate_axis(model.band_noise.axis)


def get_schema() -> MethodSchema:
    return MethodSchema(SCHEMA, (CloneMapModel,), validate_dataset, validate_map)
