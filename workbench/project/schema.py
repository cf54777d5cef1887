"""The stored form of datasets, maps and edits. Each method declares its datasets and models."""

from workbench.core.datasets import Dataset
from workbench.maps.history import Edit
from workbench.maps.model import Constraint, Group, Map, Placements, Provenance
from workbench.maps.patches import Patch
from workbench.plugins.interfaces import Method
from workbench.plugins.names import METHOD_DESCRIPTIONS
from workbench.plugins.registry import load_method
from workbench.plugins.schema import MethodSchema
from workbench.serialization.converters import Tree
from workbench.serialization.schema import RecordSchema, Schema, get_declared

PLACEMENTS_SCHEMA = RecordSchema(
    "placements",
    Placements,
    "extra",  # keyed by exported column name
    item="int[rows] < items",
    group="int[rows]",
    start="float[rows]",
    end="float[rows]",
    strand="int[rows]",
    score="float[rows]",
    confidence="float[rows]",
    rank="int[rows]",
    item_start="float[rows]",
    item_end="float[rows]",
    bundle="int[rows]",
    flaw="text[rows]",
    attributes={"bundle": "move_group_id"},
)
MAP_SCHEMA = RecordSchema(
    "map",
    Map,
    "name",
    "method",
    "datasets",
    "placements",
    "groups",
    "unit",
    "kb_per_unit",
    "threshold",
    "provenance",
    "constraints",
    "remarks",
    "reviews",
    "selections",
    "next_group_id",
    "id",
    items="text[items]",
    excluded=("revisions", "model"),  # `encode_map` adds the model with the method's schema
)
CORE_SCHEMA = Schema(
    PLACEMENTS_SCHEMA,
    MAP_SCHEMA,
    RecordSchema(
        "group",
        Group,
        "name",
        "length",
        "circular",
        "fixed",
        "checked",
        "renamed",
        "remark",
        "edited",
        "details",
        "title",
    ),
    RecordSchema("constraint", Constraint, "type", "first", "second"),
    RecordSchema("provenance", Provenance, "recipe", "settings", "version", "time", "notes"),
    RecordSchema("edit", Edit, "operation", "text", "patch", "remark", "time"),
    RecordSchema(
        "patch",
        Patch,
        "groups",
        "constraints",
        "remarks",
        "reviews",
        "selections",
        rows="int[count] < rows",
        columns=PLACEMENTS_SCHEMA.create_key_codec(),
        scalars=MAP_SCHEMA.create_key_codec(),
    ),
)


def load_method_schema(name: str) -> MethodSchema:
    """`name` is a method's name or a dataset's kind."""
    return _load_owner(name).load_schema()


def _load_owner(name: str) -> Method:
    method_name = name.partition(".")[0]
    get_declared("method", METHOD_DESCRIPTIONS, method_name)
    return load_method(method_name)


def encode_dataset(dataset: Dataset) -> Tree:
    schema = load_method_schema(dataset.kind).schema
    return {"kind": schema.get_record(type(dataset)).id} | schema.encode_record(dataset)


def decode_dataset(tree: Tree) -> Dataset:
    fields = dict(tree)
    kind = fields.pop("kind")
    method = _load_owner(kind)
    cls = get_declared("dataset kind", {cls.kind: cls for cls in method.dataset_types}, kind)
    return method.load_schema().schema.decode_record(fields, cls)


def encode_map(map: Map) -> Tree:
    model = None
    if map.model is not None:
        schema = load_method_schema(map.method).schema
        model = {"type": schema.get_record(type(map.model)).id} | schema.encode_record(map.model)
    return CORE_SCHEMA.encode_record(map) | {"model": model}


def decode_map(tree: Tree) -> Map:
    fields = dict(tree)
    model = fields.pop("model")
    map = CORE_SCHEMA.decode_record(fields, Map)
    if model is None:
        return map
    method_schema, fields = load_method_schema(map.method), dict(model)
    schema = method_schema.schema
    model_types = {schema.get_record(cls).id: cls for cls in method_schema.model_types}
    model_type = get_declared("model type", model_types, fields.pop("type"))
    return map.replace(model=schema.decode_record(fields, model_type))
