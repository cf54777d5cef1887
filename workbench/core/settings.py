"""Parameter records: one description of a job's settings for the API, command line and dialog."""

import dataclasses
import math
import types
import typing
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from workbench.core.errors import WorkbenchError


@dataclass(frozen=True)
class SettingHint:
    help: str
    label: str = ""
    unit: str = ""
    low: float | None = None
    high: float | None = None
    choices: tuple[str, ...] = ()
    advanced: bool = False
    unset: str = "from the data"  # what a value of None means
    column: bool = False  # names a column of the file being imported


def define_setting(default: Any, help: str, **hints: Any) -> Any:
    """Return a field of a `Settings` record; `hints` are fields of `SettingHint`."""
    return dataclasses.field(default=default, metadata={"hint": SettingHint(help, **hints)})


def define_fraction(default: float, help: str, high: float = 1) -> Any:
    """Return a setting for a probability or a fraction, from 0 to `high`."""
    return define_setting(default, help, low=0, high=high)


@dataclass(frozen=True)
class Setting:
    name: str
    kind: type  # bool, int, float or str
    automatic: bool  # None is allowed
    default: Any
    hint: SettingHint

    @property
    def label(self) -> str:
        return self.hint.label or self.name[:1].upper() + self.name[1:].replace("_", " ")

    def format_value(self, value: Any) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        return self.hint.unset if value is None else f"{value} {self.hint.unit}".strip()

    def validate_value(self, value: Any) -> None:
        hint = self.hint
        if value is None and self.automatic:
            return
        if hint.choices and value not in hint.choices:
            raise WorkbenchError(f"{self.label} must be one of {', '.join(hint.choices)}.")
        if self.kind is float and not math.isfinite(value):
            raise WorkbenchError(f"{self.label} must be a number, not {value}.")
        if hint.low is not None and value < hint.low:
            raise WorkbenchError(f"{self.label} must be at least {hint.low:g}, not {value:g}.")
        if hint.high is not None and value > hint.high:
            raise WorkbenchError(f"{self.label} must be at most {hint.high:g}, not {value:g}.")


@dataclass(frozen=True)
class Settings:
    """Base of every parameter record; values are validated on construction."""

    def __post_init__(self) -> None:
        for entry in self.list_settings():
            entry.validate_value(getattr(self, entry.name))

    @classmethod
    def list_settings(cls) -> list[Setting]:
        annotations = typing.get_type_hints(cls)
        entries = []
        for field in dataclasses.fields(cls):
            kinds = typing.get_args(annotations[field.name]) or (annotations[field.name],)
            automatic = types.NoneType in kinds
            hint = field.metadata["hint"]
            entries.append(Setting(field.name, kinds[0], automatic, field.default, hint))
        return entries


def index_settings(records: Iterable[type[Settings]]) -> dict[str, Setting]:
    return {entry.name: entry for record in records for entry in record.list_settings()}


def require_known_options(names: Iterable[str], settings: Mapping[str, Setting]) -> None:
    for name in names:
        if name not in settings:
            raise WorkbenchError(f"There is no option {name}; choose from {', '.join(settings)}.")
