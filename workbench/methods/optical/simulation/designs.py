"""Parameters and presets of simulated experiments, after appendix 5.3 of Sarkar et al."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from workbench.core.settings import Settings, define_fraction, define_setting


def _define_count(help: str, high: int = 100_000) -> Any:
    return define_setting(0, help, low=0, high=high)


def _define_length(default: float, help: str, low: float, high: float) -> Any:
    return define_setting(default, help, unit="kb", low=low, high=high)


@dataclass(frozen=True)
class OpticalExperiment(Settings):
    genome_mb: float = define_setting(100.0, "Size of the genome.", unit="Mb", low=0.1, high=50_000)
    chromosomes: int = define_setting(
        4, "Number of chromosomes, all of one size.", low=1, high=10_000
    )
    molecules: int = define_setting(5000, "Number of molecules.", low=1, high=2_000_000)
    site_spacing_kb: float = _define_length(13.6, "Mean distance between true sites.", 1, 500)
    shortest_kb: float = _define_length(300.0, "Length of the shortest molecule.", 10, 100_000)
    mean_kb: float = _define_length(440.0, "Mean length of a molecule.", 10, 100_000)
    detected: float = define_fraction(0.75, "Probability that a true site is detected.")
    false_per_100kb: float = define_setting(0.2, "False sites in 100 kb.", low=0, high=20)
    sizing_sd: float = _define_length(
        0.28, "Sizing error of a 1 kb fragment; grows with the size's square root.", 0, 2
    )
    stretch_sd: float = define_fraction(0.03, "Standard deviation of a molecule's own scale.", 0.2)
    scale: float = define_setting(1.0, "Measured over true size, on average.", low=0.5, high=2)
    resolution_kb: float = _define_length(0.4, "Closer sites are seen as one.", 0.01, 20)
    half_lost_kb: float = _define_length(
        1.35, "A fragment this long is lost half the time; 0: none.", 0, 20
    )
    foreign: float = define_fraction(
        0.1, "Fraction of the molecules that come from another genome."
    )
    chimeric: float = define_fraction(0.0, "Fraction that are two molecules joined.")
    duplicated: float = define_fraction(
        0.02, "Fraction of the reference that is a 100 kb copy.", 0.5
    )
    variants: int = _define_count("Insertions and deletions of 2 to 60 kb, listed in variants.tsv.")
    inversions: int = _define_count("Inversions of 80 to 500 kb.")
    duplications: int = _define_count("Tandem duplications of 30 to 250 kb.")
    inverted_duplications: int = _define_count("Inverted duplications of 30 to 250 kb.")
    translocations: int = _define_count("Pairs of chromosomes that have swapped their ends.")
    gains: int = _define_count("Regions that are duplicated.")
    losses: int = _define_count("Regions that are deleted.")
    copy_kb: float = _define_length(1000.0, "Length of each gain and loss.", 1, 100_000)
    heterozygous: float = define_fraction(
        0.0, "Fraction of the variants that only one of two copies has."
    )
    allele_fraction: float = define_fraction(
        0.5, "Fraction of the molecules that come from that copy; 0.1 for one cell in five."
    )
    bunched: float = define_fraction(
        0.0, "Fraction of the intervals that measure up to half too short.", 0.2
    )
    circular: bool = define_setting(False, "The chromosomes are circles.")
    motif: str = define_setting("ATTTAAAT", "The enzyme's site, for the files' headers.")
    reference: str = define_setting("", "A CMAP file to use in place of a random genome.")

    def write_files(self, directory: Path, seed: int) -> list[Path]:
        from workbench.methods.optical.simulation.experiments import (
            run_experiment,
            write_experiment,
        )

        return write_experiment(directory, run_experiment(self, seed))


RMAP = OpticalExperiment()
LABEL = OpticalExperiment(
    molecules=10_000,
    site_spacing_kb=5.5,
    shortest_kb=150.0,
    mean_kb=260.0,
    detected=0.88,
    false_per_100kb=0.8,
    sizing_sd=0.11,
    stretch_sd=0.015,
    resolution_kb=1.0,
    half_lost_kb=0.0,
    motif="CTTAAG",
)
_HUMAN: dict[str, Any] = {"genome_mb": 3000.0, "chromosomes": 24}
_ASSEMBLY: dict[str, Any] = {"foreign": 0.02, "chimeric": 0.02}
SIMULATIONS = {
    "rmap": RMAP,
    "rmap-human": replace(RMAP, molecules=50_000, **_HUMAN),
    "rmap-assembly": replace(RMAP, genome_mb=12.0, chromosomes=2, molecules=2200, **_ASSEMBLY),
    "label": LABEL,
    "label-human": replace(LABEL, molecules=100_000, **_HUMAN),
    "label-assembly": replace(LABEL, molecules=23_000, variants=100, **_ASSEMBLY),
}
