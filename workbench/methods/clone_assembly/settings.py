"""The settings that every assembly of clones has."""

from dataclasses import dataclass

from workbench.core.formatting import LOG_RATIO_LABEL
from workbench.core.settings import Settings, define_setting

MAX_INSERT_KB = 5000  # larger than any clone's insert


@dataclass(frozen=True)
class JoinSettings(Settings):
    insert_kb: float | None = define_setting(
        None,
        "Mean insert size, if known. It is used only to convert lengths to kb.",
        label="Insert size",
        unit="kb",
        low=0.1,
        high=MAX_INSERT_KB,
        unset="not known",
    )
    false_joins: float = define_setting(
        0.05,
        "Expected number of false joins in the whole map. The threshold is derived from it.",
        low=1e-9,
        high=1000,
        advanced=True,
    )
    threshold: float | None = define_setting(
        None,
        "Minimum score of a join. It overrides the threshold estimated from the data.",
        unit=LOG_RATIO_LABEL,
        low=0,
        high=1000,
        advanced=True,
    )
