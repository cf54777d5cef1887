"""The stored form and validation of marker datasets and maps."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from workbench.core.array_types import IntArray
from workbench.core.datasets import Dataset
from workbench.maps.model import Map
from workbench.methods.markers.datasets import Genotypes, MarkerPositions, pack_bits
from workbench.methods.markers.genetics.crosses import CROSS_TYPES, MAP_FUNCTIONS, OUTBRED
from workbench.methods.markers.qc import individual_qc
from workbench.methods.markers.settings import MAX_LOD
from workbench.plugins.schema import DATASET_SCHEMA, MethodSchema
from workbench.serialization.schema import Codec, RecordSchema, Schema, create_identifier_codec
from workbench.serialization.shapes import ArrayRule, require_all, validate_arrays


@dataclass(frozen=True, eq=False)
class GeneticMapModel:
    """An imported map without genotypes has no model."""

    cross: str
    heterozygosity: float
    map_function: str
    error_rate: float | None  # None if the markers are only grouped
    excluded_individuals: dict[str, str]  # name -> reason, before a curator's constraints
    has_block_errors: bool = False  # then a set of nearly equal markers has the weight of one
    pieces: IntArray | None = None  # each marker's fragment id, if the file's map joined any


PARENT_COLUMNS = ("female_cM", "male_cM")  # of the placements of an outbred cross
_EXTRA_COLUMNS = {
    "bin": "int[markers] < bins",
    "phase": "int[markers]",
    "low": "float[markers]",
    "high": "float[markers]",
}
_HETEROZYGOSITY_RANGES = {"f2": (0.5, 0.5), "dh": (0, 0), "bc": (0, 0), "outbred": (0, 0)}
_EXCLUSION_CAUSES = create_identifier_codec(
    "cause of exclusion",
    {
        "requested": individual_qc.EXCLUDED_BY_SETTINGS,
        "duplicate": individual_qc.DUPLICATE,
        "excess_crossovers": individual_qc.EXCESS_CROSSOVERS,
        "parent": individual_qc.PARENT,
        "wrong_parents": individual_qc.WRONG_PARENTS,
        "swapped_calls": individual_qc.ALLELES_SWAPPED,
    },
)


def _encode_exclusions(reasons: dict[str, str]) -> dict[str, list[str]]:
    """Store "cause: detail" as the cause's identifier and the detail."""
    parts = {name: reason.partition(": ") for name, reason in reasons.items()}
    return {
        name: [_EXCLUSION_CAUSES.encode(cause), detail]
        for name, (cause, _, detail) in parts.items()
    }


def _decode_exclusions(exclusions: dict[str, list[str]]) -> dict[str, str]:
    return {
        name: _EXCLUSION_CAUSES.decode(cause) + (f": {detail}" if detail else "")
        for name, (cause, detail) in exclusions.items()
    }


_POSITIONS = RecordSchema(
    "markers.positions",
    MarkerPositions,
    base=DATASET_SCHEMA,
    chromosome="text[items]?",
    cm="number[items]?",
    bp="number[items]?",
)
SCHEMA = Schema(
    _POSITIONS,
    RecordSchema(
        "markers.genotypes",
        Genotypes,
        "cross",
        "map_function",
        "family_names",
        "family_sizes",
        base=_POSITIONS,
        allele_depths="uint8[items,individuals,2]",
        inheritance_calls="uint8[items,individuals]",
        parent_depths="uint8[items,families,2,2]",
        individuals="text[individuals]",
        genotype_bitplanes="uint64[items,3,words]",
        phenotypes="text[individuals]",
    ),
    RecordSchema(
        "markers.model",
        GeneticMapModel,
        "cross",
        "heterozygosity",
        "map_function",
        "error_rate",
        "has_block_errors",
        excluded_individuals=Codec(_encode_exclusions, _decode_exclusions),
        pieces="int[markers]",
    ),
)


def validate_dataset(dataset: MarkerPositions) -> None:
    sizes = SCHEMA.validate_shapes(dataset)
    if isinstance(dataset, Genotypes):
        family_sizes = np.diff(dataset.family_offsets)
        require_all(len(dataset.family_names) == len(dataset.family_sizes), "families")
        require_all(sizes.get("families", len(family_sizes)) == len(family_sizes), "families")
        require_all([*(family_sizes > 0), family_sizes.sum() == sizes["individuals"]], "families")
        require_all(dataset.cross in ("", *CROSS_TYPES), "cross")
        require_all(dataset.map_function in ("", *MAP_FUNCTIONS), "map_function")
        individual_mask = pack_bits(np.ones(len(dataset.individuals), bool))
        require_all(sizes["words"] == len(individual_mask), "genotypes")
        require_all(dataset.genotype_bitplanes[:, :, -1] & ~individual_mask[-1] == 0, "genotypes")


def validate_map(map: Map, datasets: Sequence[Dataset]) -> None:
    require_all([isinstance(dataset, MarkerPositions) for dataset in datasets], "datasets")
    placements, count = map.placements, len(map.items)
    require_all(len(datasets[0]) == count, "items")
    require_all(np.array_equal(placements.item, np.arange(count)), "item")
    require_all(placements.rank == 0, "rank")
    require_all(np.array_equal(placements.start, placements.end, equal_nan=True), "end")
    require_all(isinstance(datasets[0], Genotypes) == (map.model is not None), "model")
    if map.model is None:
        return
    extra = placements.extra
    rules = _EXTRA_COLUMNS
    if map.get_model(GeneticMapModel).cross == OUTBRED:
        rules = rules | dict.fromkeys(PARENT_COLUMNS, "float[markers]")
    require_all(extra.keys() == rules.keys(), "extra")
    columns = (ArrayRule(name, extra[name], rule) for name, rule in rules.items())
    validate_arrays(columns, markers=count, bins=2 * count + 1)
    require_all((placements.move_group_id < 0) | (placements.move_group_id == extra["bin"]), "bin")
    require_all(0 <= (map.threshold or 0) <= MAX_LOD, "threshold")
    _validate_model(map.get_model(GeneticMapModel), count)


def _validate_model(model: GeneticMapModel, marker_count: int) -> None:
    SCHEMA.validate_shapes(model, markers=marker_count)
    require_all(model.cross in CROSS_TYPES and model.map_function in MAP_FUNCTIONS, "cross")
    low, high = _HETEROZYGOSITY_RANGES.get(model.cross, (0, 0.5))
    require_all(low <= model.heterozygosity <= high, "heterozygosity")
    require_all(model.error_rate is None or 0 < model.error_rate < 0.5, "error_rate")


def get_schema() -> MethodSchema:
    return MethodSchema(SCHEMA, (GeneticMapModel,), validate_dataset, validate_map)
