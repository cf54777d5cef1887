"""Declarations of stored records, and conversion between records and trees.

The keys of a record are declared, not derived from its class. If a field is added or renamed and
the declaration is not, importing the declaration fails. If a tree has other keys than the declared
ones, decoding it fails.
"""

import dataclasses
import typing
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

import cattrs
import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.serialization.converters import Tree
from workbench.serialization.shapes import ArrayRule, validate_arrays

RecordT = TypeVar("RecordT")


class SchemaError(WorkbenchError):
    """Stored data has a key or an identifier that is not declared, or lacks a declared key."""


class Codec(NamedTuple):
    """Converts one field between its form in memory and its stored form."""

    encode: Callable[[Any], Any]
    decode: Callable[[Any], Any]


def create_identifier_codec(name: str, labels: Mapping[str, str]) -> Codec:
    """Store display text as an identifier. `labels` maps each identifier to its current text."""
    identifiers = {label: identifier for identifier, label in labels.items()}
    return Codec(
        lambda label: get_declared(name, identifiers, label),
        lambda identifier: get_declared(name, labels, identifier),
    )


def get_declared(name: str, declared: Mapping[str, RecordT], identifier: str) -> RecordT:
    if identifier not in declared:
        raise SchemaError(f'unknown {name} "{identifier}"')
    return declared[identifier]


def validate_keys(record_id: str, tree: Tree, keys: Collection[str]) -> None:
    if tree.keys() != set(keys):
        differences = {"unknown": tree.keys() - keys, "missing": set(keys) - tree.keys()}
        problems = [f"{kind} keys {sorted(names)}" for kind, names in differences.items() if names]
        raise SchemaError(f'the record "{record_id}" has {" and ".join(problems)}')


class RecordSchema:
    """The stored form of one dataclass or named tuple.

    Args:
        id: The record's stable identifier, used by migrations and in messages.
        cls: The class that holds the record in memory.
        keys: The keys of fields that are stored according to their type annotation.
        base: The schema of a base class, whose keys are inherited.
        attributes: Key -> attribute name, for a field that was renamed after its key was released.
        excluded: The attributes that are not stored.
        special_keys: Key -> the array's shape rule (see `shapes`), or the field's `Codec`.
    """

    def __init__(
        self,
        id: str,
        cls: type,
        /,
        *keys: str,
        base: "RecordSchema | None" = None,
        attributes: Mapping[str, str] | None = None,
        excluded: Collection[str] = (),
        **special_keys: str | Codec,
    ) -> None:
        self.id = id
        self.cls = cls
        self.attributes: dict[str, str] = {
            **(base.attributes if base else {}),
            **{key: key for key in (*keys, *special_keys)},
            **(attributes or {}),
        }
        self.special_keys: dict[str, str | Codec] = {
            **(base.special_keys if base else {}),
            **special_keys,
        }
        declared, fields = {*self.attributes.values(), *excluded}, _get_field_names(cls)
        if declared != fields:
            raise TypeError(
                f'The schema "{id}" does not match {cls.__name__}: undeclared fields '
                f"{sorted(fields - declared)}, keys without a field {sorted(declared - fields)}. "
                "See `migrations` for how to add or rename a stored field."
            )

    def create_key_codec(self) -> Codec:
        """For a dict keyed by this record's attribute names. Other names are stored unchanged."""
        keys = {attribute: key for key, attribute in self.attributes.items()}
        return Codec(
            lambda values: {keys.get(name, name): value for name, value in values.items()},
            lambda values: {self.attributes.get(key, key): value for key, value in values.items()},
        )


class Schema:
    """A set of record schemas that includes every record nested in them."""

    def __init__(self, *records: RecordSchema) -> None:
        self.records = {record.cls: record for record in records}
        converter = self._converter = cattrs.Converter(detailed_validation=False)
        converter.register_unstructure_hook_func(is_array_type, lambda array: array)
        converter.register_structure_hook_func(is_array_type, lambda array, _: np.asarray(array))
        converter.register_unstructure_hook_factory(is_record_type, self._create_encoder)
        converter.register_structure_hook_factory(is_record_type, self._create_decoder)

    def get_record(self, cls: type) -> RecordSchema:
        if cls not in self.records:
            raise TypeError(f"{cls.__name__} has no RecordSchema, so it cannot be stored.")
        return self.records[cls]

    def encode_record(self, record: object) -> Tree:
        """Arrays are shared with the record, not copied."""
        return self._converter.unstructure(record, self.get_record(type(record)).cls)

    def decode_record(self, tree: Tree, cls: type[RecordT]) -> RecordT:
        return self._converter.structure(tree, cls)

    def validate_shapes(self, record: object, **sizes: int) -> dict[str, int]:
        """Apply the shape rules of `record` and of its nested records; return all named sizes."""
        return validate_arrays(self._iterate_arrays(record, ""), **sizes)

    def _iterate_arrays(self, record: object, prefix: str) -> Iterator[ArrayRule]:
        schema = self.get_record(type(record))
        for key, attribute in schema.attributes.items():
            value, rule = getattr(record, attribute), schema.special_keys.get(key)
            if isinstance(rule, str) and value is not None:
                for array in value.values() if isinstance(value, dict) else [value]:
                    yield ArrayRule(prefix + key, array, rule)
            elif type(value) in self.records:
                yield from self._iterate_arrays(value, f"{prefix}{key}/")

    def _iterate_fields(self, cls: type) -> Iterable[tuple[str, str, Any, str | Codec | None]]:
        """Yield each key with its attribute name, type annotation, and rule or codec."""
        schema, annotations = self.get_record(cls), typing.get_type_hints(cls)
        for key, attribute in schema.attributes.items():
            yield key, attribute, annotations[attribute], schema.special_keys.get(key)

    def _create_encoder(self, cls: type) -> Callable[[Any], Tree]:
        get_hook = self._converter.get_unstructure_hook
        fields = [
            (key, attribute, codec.encode if isinstance(codec, Codec) else get_hook(annotation))
            for key, attribute, annotation, codec in self._iterate_fields(cls)
        ]

        def encode_fields(record: Any) -> Tree:
            if type(record) is not cls:  # a subclass would lose its own fields
                raise TypeError(f"Expected a {cls.__name__}, got a {type(record).__name__}.")
            return {key: encode(getattr(record, attribute)) for key, attribute, encode in fields}

        return encode_fields

    def _create_decoder(self, cls: type) -> Callable[[Tree, type], Any]:
        schema, fields = self.get_record(cls), list(self._iterate_fields(cls))

        def decode_fields(tree: Tree, _: type) -> Any:
            validate_keys(schema.id, tree, schema.attributes)
            values = {
                attribute: codec.decode(tree[key])
                if isinstance(codec, Codec)
                else self._converter.structure(tree[key], annotation)
                for key, attribute, annotation, codec in fields
            }
            return cls(**values)

        return decode_fields


def is_array_type(annotation: Any) -> bool:
    """True for `np.ndarray`, with or without type parameters, and for aliases of it."""
    origin = typing.get_origin(annotation) or annotation
    aliased = getattr(origin, "__value__", None)
    return origin is np.ndarray or (aliased is not None and is_array_type(aliased))


def is_record_type(annotation: Any) -> bool:
    return dataclasses.is_dataclass(annotation) or hasattr(annotation, "_fields")


def _get_field_names(cls: Any) -> set[str]:
    if dataclasses.is_dataclass(cls):
        return {field.name for field in dataclasses.fields(cls)}
    return set(cls._fields)
