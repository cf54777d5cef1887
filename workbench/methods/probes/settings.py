"""The settings of an assembly from hybridizations, and of reading their tables."""

from dataclasses import dataclass

from workbench.core.settings import Settings, define_setting
from workbench.methods.clone_assembly.settings import JoinSettings

CLONES, PROBES, HITS = "clones", "probes", "hits"


@dataclass(frozen=True)
class HybridizationTableOptions(Settings):
    rows: str | None = define_setting(
        None,
        "What each row of the table represents. Needed only if the headings are ambiguous.",
        label="Rows are",
        choices=(CLONES, PROBES, HITS),
    )
    signal_threshold: float | None = define_setting(
        None,
        "For a table of intensities: a signal above this is a hit. By default the value that best "
        "separates the two peaks of their histogram.",
        label="Hit above",
    )


@dataclass(frozen=True)
class ProbeSettings(JoinSettings):
    false_negative: float | None = define_setting(
        None,
        "The probability that a probe's site in a clone gives no signal.",
        label="False negatives",
        low=0.001,
        high=0.9,
        advanced=True,
    )
    false_positive: float | None = define_setting(
        None,
        "The probability of a signal from a clone that has no site of the probe.",
        label="False positives",
        low=1e-7,
        high=0.9,
        advanced=True,
    )
    single_copy: bool | None = define_setting(
        None,
        "Whether the probes are markers with one site in the genome, as STSs are.",
        label="Single-copy probes",
        advanced=True,
    )
