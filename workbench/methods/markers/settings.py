"""Settings of the jobs that build a genetic map."""

from dataclasses import dataclass

from workbench.core.settings import Settings, define_setting
from workbench.methods.markers.genetics.crosses import CROSS_TYPES, MAP_FUNCTIONS

MAX_LOD = 10_000  # upper bound of the option; far above any useful threshold


@dataclass(frozen=True)
class CrossSettings(Settings):
    cross: str | None = define_setting(
        None,
        "dh is doubled haploid, bc backcross, ril selfed and ril-sib sib-mated inbred lines; "
        "outbred is full-sib families of heterozygous parents. "
        "Most files of dh and inbred lines do not state their cross type.",
        choices=tuple(CROSS_TYPES),
    )
    map_function: str | None = define_setting(
        None,
        "Converts recombination fractions to cM.",
        choices=MAP_FUNCTIONS,
        unset="the file's, or else kosambi",
    )
    most_missing: float = define_setting(
        1.0,
        "Set aside markers with a larger fraction of missing calls.",
        label="Most missing calls",
        low=0,
        high=1,
        advanced=True,
    )
    leave_out: str = define_setting(
        "",
        "Comma-separated names of the individuals to set aside.",
        label="Leave out individuals",
        advanced=True,
    )
    keep_individuals: bool = define_setting(
        False,
        "Include parents, duplicates and individuals with excess crossovers.",
        label="Keep suspect individuals",
        advanced=True,
    )


@dataclass(frozen=True)
class GroupSettings(CrossSettings):
    lod: float | None = define_setting(
        None,
        "The minimum LOD that links two parts of a group.",
        label="LOD",
        low=1,
        high=MAX_LOD,
        advanced=True,
    )
    chromosomes: int | None = define_setting(
        None,
        "The haploid chromosome number, which decides weak joins and checks the result.",
        unset="unknown",
        low=1,
        high=1_000,
    )


@dataclass(frozen=True)
class MapSettings(GroupSettings):
    keep: str | None = define_setting(
        None,
        "What to take from the file's own map, if it has one: nothing, its groups, or their "
        "order as well.",
        unset="only what the genotypes cannot tell",
        label="Keep from the file",
        choices=("nothing", "groups", "order"),
    )
