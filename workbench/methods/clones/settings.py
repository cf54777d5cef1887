"""The settings of an assembly from restriction fingerprints. All are optional."""

from dataclasses import dataclass

from workbench.core.settings import Settings, define_setting
from workbench.methods.clone_assembly.settings import JoinSettings


@dataclass(frozen=True)
class CloneNoiseSettings(Settings):
    band_sd: float | None = define_setting(
        None,
        "The SD of a band's reading.",
        label="Size error",
        unit="gel units",
        low=0,
        advanced=True,
    )
    missed: float | None = define_setting(
        None, "Fraction of true bands that a lane lacks.", low=0.01, high=0.7, advanced=True
    )
    false_bands: float | None = define_setting(
        None, "False bands for each true one.", low=0.005, high=1, advanced=True
    )


@dataclass(frozen=True)
class CloneSettings(CloneNoiseSettings, JoinSettings):
    tolerance: float | None = define_setting(
        None,
        "For the Sulston score that is shown beside ours; it does not affect the map.",
        unit="gel units",
        low=0,
        advanced=True,
    )
    gel_length: float | None = define_setting(
        None,
        "The length of a lane, also for the Sulston score alone.",
        unit="gel units",
        low=1,
        advanced=True,
    )
