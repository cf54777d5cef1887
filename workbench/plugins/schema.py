"""What a method declares about the storage of its datasets and models."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from workbench.core.datasets import Dataset
from workbench.maps.model import Map
from workbench.serialization.schema import RecordSchema, Schema

DATASET_SCHEMA = RecordSchema(
    "dataset", Dataset, "name", "sources", "source_digests", "id", names="text[items]"
)


@dataclass(frozen=True)
class MethodSchema:
    """The validators raise `Inconsistent` for values that are unsafe to compute with."""

    schema: Schema  # of its datasets and models; the id of a dataset's record is its `kind`
    model_types: tuple[type, ...]  # the classes that `Map.model` may have
    validate_dataset: Callable[[Any], None]
    validate_map: Callable[[Map, Sequence[Any]], None]  # given the map and its datasets
