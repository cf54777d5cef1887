"""The stored form and validation of hybridization datasets and maps."""

from collections.abc import Sequence
from dataclasses import dataclass

from workbench.core.array_types import TextArray
from workbench.core.datasets import Dataset
from workbench.maps.model import Map
from workbench.methods.clone_assembly.schema import (
    CONTIG_MODEL_SCHEMA,
    CONTIG_RECORDS,
    ContigMapModel,
)
from workbench.methods.clones.noise.model import CloneNoiseModel
from workbench.methods.clones.schema import BAND_NOISE_RECORDS, count_clones, validate_axis
from workbench.methods.probes.datasets import UNTESTED, Hybridizations
from workbench.methods.probes.library.merging import merge_tables
from workbench.methods.probes.noise.model import MAX_SITE_RATE, ProbeNoiseModel
from workbench.plugins.schema import DATASET_SCHEMA, MethodSchema
from workbench.serialization.schema import RecordSchema, Schema
from workbench.serialization.shapes import is_ascending, require_all


@dataclass(frozen=True, eq=False)
class ProbeMapModel(ContigMapModel):
    """The last two fields are set if restriction fingerprints went into the map."""

    probe_noise: ProbeNoiseModel
    exclusion_reasons: TextArray  # the flaw that makes each clone unusable, or ""
    band_noise: CloneNoiseModel | None = None
    evidence_weights: tuple[float, float] | None = None  # of the probes and of the bands


SCHEMA = Schema(
    RecordSchema(
        "probes.hybridizations",
        Hybridizations,
        "signal_threshold",
        base=DATASET_SCHEMA,
        probes="text[probes]",
        offsets="offsets[items] < cells",
        probe="int[cells] < probes",
        call="int[cells] < calls",
        signal_edges="number[edges]",
        signal_counts="number[bins]",
    ),
    RecordSchema(
        "probes.model",
        ProbeMapModel,
        "probe_noise",
        "band_noise",
        "evidence_weights",
        base=CONTIG_MODEL_SCHEMA,
        exclusion_reasons="text[items]",
    ),
    RecordSchema(
        "probes.noise",
        ProbeNoiseModel,
        "length_sd",
        rate="finite[probes]",
        false_negative="finite[probes]",
        false_positive="finite[probes]",
        recurrence="finite[probes]",
    ),
    *CONTIG_RECORDS,
    *BAND_NOISE_RECORDS,
)


def validate_dataset(dataset: Hybridizations) -> None:
    SCHEMA.validate_shapes(dataset, calls=UNTESTED + 1)
    require_all(is_ascending(dataset.probe, dataset.offsets), "probe")


def validate_map(map: Map, datasets: Sequence[Dataset]) -> None:
    model = map.get_model(ProbeMapModel)
    table = merge_tables(datasets, map.items.tolist() if model.band_noise else ())
    require_all(len(table) == len(map.items), "items")
    lane_count = count_clones(datasets)
    SCHEMA.validate_shapes(model, items=len(table), probes=len(table.probes), lanes=lane_count)
    noise = model.probe_noise
    require_all((noise.rate > 0) & (noise.rate <= MAX_SITE_RATE), "probe_noise")
    for probabilities in (noise.false_negative, noise.false_positive, noise.recurrence):
        require_all((probabilities >= 0) & (probabilities <= 1), "probe_noise")
    require_all((model.band_noise is None) == (model.evidence_weights is None), "evidence_weights")
    if model.band_noise:
        validate_axis(model.band_noise.axis)


def get_schema() -> MethodSchema:
    return MethodSchema(SCHEMA, (ProbeMapModel,), validate_dataset, validate_map)
