"""The sizing tables of GeneMapper and Peak Scanner, with one row per peak."""

from dataclasses import dataclass
from pathlib import Path

from workbench.core.settings import Settings, define_setting
from workbench.io.headings import find_header
from workbench.io.tables import parse_head_rows
from workbench.methods.clones.io.band_tables import CLONE_HEADING

ROLES = {
    "dye": "dyesamplepeak|dye(colou?r)?",
    "clone": CLONE_HEADING,
    "size": "size",
    "height": "height",
}


@dataclass(frozen=True)
class PeakOptions(Settings):
    smallest_peak: float = define_setting(50.0, "Smaller peaks are left out.", unit="bp", low=0)
    largest_peak: float = define_setting(500.0, "Larger peaks are left out.", unit="bp", low=1)
    standard_dye: str = define_setting(
        "O", "The letter of the size standard's dye, which is left out."
    )
    least_height: float | None = define_setting(
        None, "Lower peaks are background. By default each lane and dye has its own.", low=0
    )


def detect_peak_table(_: Path, head: str) -> float:
    return 0.96 if find_header(parse_head_rows(head), ROLES) else 0
