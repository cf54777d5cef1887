"""The stored model that every map of overlapping items has."""

from dataclasses import dataclass

from workbench.methods.clone_assembly.model.calibration import (
    AssemblyCalibration,
    NullDistribution,
    PairCalibration,
)
from workbench.methods.clone_assembly.model.fingerprint_model import CloneOverlaps
from workbench.serialization.schema import RecordSchema


@dataclass(frozen=True, eq=False)
class ContigMapModel:
    """A method's model adds its noise model to these fields."""

    calibration: AssemblyCalibration
    overlaps: CloneOverlaps


CONTIG_MODEL_SCHEMA = RecordSchema("contigs.model", ContigMapModel, "calibration", "overlaps")
CONTIG_RECORDS = (
    RecordSchema(
        "contigs.calibration",
        AssemblyCalibration,
        "null_distribution",
        "pair_calibration",
        "end_count",
        "threshold",
        chimeras="int[chimeras,3] < items",
        bridging_clones="int[bridges] < items",
    ),
    RecordSchema(
        "contigs.null_distribution", NullDistribution, "origin", "spread", "full_score", "depth"
    ),
    RecordSchema(
        "contigs.pair_odds", PairCalibration, log_ratios="float[steps]", log_odds="float[steps]"
    ),
    RecordSchema(
        "contigs.overlaps",
        CloneOverlaps,
        first="int[pairs] < items",
        second="int[pairs] < items",
        log_ratio="float[pairs]",
        fraction="float[pairs]",
    ),
)
