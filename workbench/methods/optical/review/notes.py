"""The notes that a build records in its map's provenance."""

import math

import numpy as np

from workbench.core.array_types import TextArray
from workbench.core.errors import WorkbenchError
from workbench.core.formatting import format_count
from workbench.methods.optical.datasets import SiteMaps
from workbench.methods.optical.noise.model import OpticalNoiseModel
from workbench.methods.optical.preprocessing.filters import DUPLICATE
from workbench.methods.optical.settings import AlignSettings
from workbench.sequences.enzymes import parse_enzymes

UNFITTED_NOISE_NOTE = "Too little aligned to fit the noise, so a loose model was used."
UNRELATED_REFERENCE_NOTE = (
    "The molecules do not match this reference: about as many were placed as chance would place. "
    "Check that the reference is of this genome and this enzyme."
)


def format_noise_note(noise: OpticalNoiseModel) -> str:
    return (
        f"Noise: {noise.detected:.0%} of sites seen, "
        f"{noise.false_per_100kb:.2f} false sites in 100 kb, "
        f"sizing error {math.sqrt(noise.compute_variance(10.0)):.2f} kb on 10 kb, "
        f"scale {noise.scale:.3f} ± {noise.stretch_sd:.3f}, "
        f"resolution {noise.resolution_kb:.1f} kb."
    )


def format_rule_note(settings: AlignSettings, min_score: float | None) -> str:
    """`min_score` is the threshold of the constant rule, or None for the other rules."""
    if min_score is None:
        return f"Specificity {settings.specificity:.7g}%, by the {settings.significance} method."
    return f"Constant rule: a score of {min_score:.3g} and {settings.least_fragments} fragments."


def format_lost_choice_note(name: str) -> str:
    return f"The place that was chosen for {name} was not found again."


def format_input_notes(
    molecules: SiteMaps, flaws: TextArray, reference: SiteMaps | None
) -> list[str]:
    notes = [] if reference is None else _format_enzyme_notes(molecules, reference)
    duplicate_count = int(np.count_nonzero(flaws == DUPLICATE))
    if filtered_count := int(np.count_nonzero(flaws != "")) - duplicate_count:
        notes.append(f"The filter left out {format_count(filtered_count, 'molecule')}.")
    if duplicate_count:
        notes.append(
            f"Left out {format_count(duplicate_count, 'exact duplicate')} of other molecules."
        )
    return notes


def _format_enzyme_notes(molecules: SiteMaps, reference: SiteMaps) -> list[str]:
    complement = str.maketrans("ACGT", "TGCA")
    try:
        molecule_motifs, reference_motifs = (
            {
                min(enzyme.site, enzyme.site.translate(complement)[::-1])
                for enzyme in parse_enzymes(maps.enzyme)
            }
            for maps in (molecules, reference)
        )
    except WorkbenchError:
        return []
    note = f"The molecules' enzyme is {molecules.enzyme}, but the reference's {reference.enzyme}."
    return (
        [note]
        if molecule_motifs and reference_motifs and molecule_motifs != reference_motifs
        else []
    )
