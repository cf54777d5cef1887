"""The settings of anchoring. None needs tuning; they supply what the files omit."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from workbench.core.settings import Settings, define_setting


@dataclass(frozen=True)
class AnchorSettings(Settings):
    break_conflicts: bool = define_setting(
        False, "Break each contig in conflict at once, and not one by one in the review queue."
    )
    enzyme: str = define_setting(
        "",
        "The enzyme that labelled the optical maps, by name or site, if their file does not tell.",
        label="Optical enzyme",
    )
    least_orientation: float = define_setting(
        0.67,
        "A contig whose likelier orientation has a lower chance is reported as unknown.",
        label="Orientation limit",
        low=0.5,
        high=0.999,
        advanced=True,
    )
    clone_enzyme: str = define_setting(
        "",
        "The enzyme of the clones' fingerprints. By default HindIII, or for four dyes BamHI, "
        "EcoRI, XbaI and XhoI with HaeIII.",
        advanced=True,
    )
    ladder: str = define_setting(
        "",
        "If the clones' bands are migrations and not bp: pairs of size:migration, as in "
        "23130:540,564:1930.",
        advanced=True,
    )
    multiplier: float = define_setting(
        0.0,
        "If the clones' dyes are coded as for FPC: the factor that the sizes were multiplied by.",
        label="Dye multiplier",
        low=0,
        high=100,
        advanced=True,
    )


@dataclass(frozen=True)
class AnchorSelection:
    """Which of a project's contigs and maps to use."""

    contigs: str | None = None  # the name of a contig set; None selects the newest sequence
    weights: Mapping[str, float] = field(default_factory=dict)  # by map name; 0 excludes a map
