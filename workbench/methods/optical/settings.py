"""The options of the readers and the settings of the recipes."""

from dataclasses import dataclass
from typing import Any

from workbench.core.settings import Settings, define_setting

REGRESSION, DIRECT, CONSTANT = "regression", "direct", "constant"
NOISE_SETTINGS = (
    "detected",
    "false_per_100kb",
    "sizing_sd",
    "scale",
    "stretch_sd",
    "resolution_kb",
)


@dataclass(frozen=True)
class ChannelOptions(Settings):
    colour: int = define_setting(1, "The label colour to read from two-colour data.", low=1, high=2)


@dataclass(frozen=True)
class CmapOptions(ChannelOptions):
    key: str = define_setting(
        "", "The file that names a CMAP's sequences, unless it is NAME_key.txt.", label="Key file"
    )


@dataclass(frozen=True)
class DigestOptions(Settings):
    enzyme: str = define_setting("", "The enzyme, or its site, for a digest of FASTA sequence.")


@dataclass(frozen=True)
class MoleculeFilter(Settings):
    """Minimum quality values. An SNR limit does not apply to a file without SNR values."""

    least_kb: float = define_setting(
        0.0, "Exclude shorter molecules.", label="Least length", unit="kb", low=0
    )
    least_labels: int = define_setting(0, "Exclude molecules with fewer labels or cuts.", low=0)
    least_snr: float = define_setting(
        0.0,
        "Exclude molecules with a lower signal-to-noise ratio.",
        label="Least molecule SNR",
        low=0,
    )
    least_label_snr: float = define_setting(
        0.0, "Ignore labels with a lower signal-to-noise ratio.", label="Least label SNR", low=0
    )


@dataclass(frozen=True)
class OpticalInputSettings(MoleculeFilter):
    specificity: float = define_setting(
        99.9,
        "Percentage of unrelated molecules that are rejected.",
        unit="%",
        low=90,
        high=99.99999,
    )
    circular: bool = define_setting(
        False,
        "Each contig of the reference is a circle, as in bacteria.",
        label="Circular reference",
    )


def _define_advanced(default: Any, help: str, **hints: Any) -> Any:
    return define_setting(default, help, advanced=True, **hints)


@dataclass(frozen=True)
class AlignSettings(OpticalInputSettings):
    score: str = _define_advanced(
        "likelihood", "How an alignment is scored.", choices=("likelihood", "soma-like")
    )
    ends: str = _define_advanced(
        "partial",
        "A molecule aligns whole, may hang over the reference's ends, or may also align in parts.",
        choices=("partial", "overhang", "whole"),
    )
    search: str = _define_advanced(
        "automatic",
        "Automatic searches the whole reference for molecules that the index does not place.",
        choices=("automatic", "index", "exhaustive"),
    )
    significance: str = _define_advanced(
        REGRESSION,
        "A molecule's threshold is predicted from its size, measured on four shuffled "
        "references, or the same for all.",
        choices=(REGRESSION, DIRECT, CONSTANT),
    )
    least_score: float | None = _define_advanced(None, "Minimum score, for the constant rule.")
    least_fragments: int = _define_advanced(
        10, "Minimum number of aligned fragments, for the constant rule.", low=0
    )
    ploidy: int = _define_advanced(
        2, "Copy number of a normal region of the genome.", low=1, high=8
    )
    detected: float | None = _define_advanced(
        None, "Probability that a true site is detected.", label="Sites seen", low=0.1, high=0.999
    )
    false_per_100kb: float | None = _define_advanced(
        None, "False sites in 100 kb.", label="False sites", unit="in 100 kb", low=0.001, high=20
    )
    sizing_sd: float | None = _define_advanced(
        None, "Sizing error of a 1 kb interval.", label="Sizing error", unit="kb", low=0.01, high=2
    )
    scale: float | None = _define_advanced(None, "Measured over true size.", low=0.5, high=2)
    stretch_sd: float | None = _define_advanced(
        None, "Standard deviation of a molecule's scale.", label="Stretch", low=0.002, high=0.2
    )
    resolution_kb: float | None = _define_advanced(
        None,
        "Distance at which two sites merge with probability 0.5.",
        label="Resolution",
        unit="kb",
        low=0.01,
        high=10,
    )


def _define_min_variant_size() -> Any:
    return define_setting(
        1.0,
        "Smaller insertions and deletions are not reported.",
        label="Smallest variant",
        unit="kb",
        low=0.2,
        high=100,
        advanced=True,
    )


@dataclass(frozen=True)
class CallSettings(AlignSettings):
    least_variant_kb: float = _define_min_variant_size()


@dataclass(frozen=True)
class OpticalAssemblySettings(OpticalInputSettings):
    least_variant_kb: float = _define_min_variant_size()
    least_molecules: int = define_setting(
        5, "A contig with fewer molecules is dropped.", low=2, high=1000, advanced=True
    )
    end_depth: int = define_setting(
        4,
        "The ends of contigs are trimmed to this many molecules.",
        low=2,
        high=1000,
        advanced=True,
    )
    join_score: float = define_setting(
        3.5,
        "Contigs are cut at joins that score less. Each molecule that bridges a join adds 2.3, "
        "and each that stops matching there takes off 0.6.",
        low=0,
        high=1000,
        advanced=True,
    )
    most_rounds: int = define_setting(
        40, "Stop after this many rounds, converged or not.", low=1, high=1000, advanced=True
    )
