"""The base class of imported datasets, and helpers for text arrays and ids."""

import secrets
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from workbench.core.array_types import TextArray

TEXT = np.dtypes.StringDType()


def to_text_array(values: ArrayLike) -> TextArray:
    return np.asarray(values, dtype=TEXT)


def create_empty_text_array() -> TextArray:
    return to_text_array([])


def generate_id() -> str:
    return secrets.token_hex(8)


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset:
    """Never changes after import.

    Subclasses add fields: arrays, plain values, dataclasses and containers of them. The method's
    schema declares each for the project file.
    """

    kind: ClassVar[str]  # "method.name", as stored in the project file
    noun: ClassVar[str]  # plural, as in "355 clone fingerprints"

    name: str
    names: TextArray  # of the items; unique
    sources: tuple[str, ...] = ()  # base names of the imported files
    # Digest -> name of every file that its import read, sidecars included.
    source_digests: dict[str, str] = field(default_factory=dict)
    id: str = field(default_factory=generate_id)

    def __len__(self) -> int:
        return len(self.names)

    def get_import_hints(self) -> dict[str, Any]:
        """Return defaults for the options of readers whose files accompany this dataset."""
        return {}

    def has_same_items(self, previous: Self) -> bool:
        """Return whether names denote the same items in both, so that constraints carry over.

        A kind whose names recur in unrelated data, as markers do in crosses, must override this.
        """
        shared = set(self.names.tolist()).intersection(previous.names.tolist())
        return 2 * len(shared) > min(len(self), len(previous))

    @property
    def methods(self) -> tuple[str, ...]:
        """The methods that accept this dataset, the most likely first."""
        return (self.kind.partition(".")[0],)

    def summary(self) -> str:
        return f"{len(self):,} {self.noun}"
