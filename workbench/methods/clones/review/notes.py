"""The notes that summarize a finished assembly."""

import numpy as np

from workbench.core.formatting import format_flaw_counts
from workbench.maps.model import Map
from workbench.methods.clones.datasets import Fingerprints
from workbench.methods.clones.fitting.fitted_library import FittedBandLibrary
from workbench.methods.clones.noise.model import CloneNoiseModel, LaneWarp


def format_assembly_notes(
    library: Fingerprints, fitted: FittedBandLibrary, map: Map
) -> tuple[str, ...]:
    noise, gel = fitted.model.noise, fitted.model.gel
    sd = np.median(noise.axis.get_band_sd(gel.lanes.value[:100_000]))
    notes = [
        f"A band's reading has an SD of {sd:.2g}; a lane lacks {1 - noise.detection:.0%} of its "
        f"bands, and has {noise.false_band_rate:.2f} false ones for each true one."
    ]
    if len(noise.vectors):
        values = ", ".join(f"{value:.5g}" for value in noise.axis.from_units(noise.vectors)[0])
        notes.append(f"Left out as the vector's, since nearly every clone has them: {values}.")
    for warp in noise.warps:
        notes.append(_format_warp(noise, warp))
    notes += format_flaw_counts("Flagged clones", map.placements.flaw)
    if unknown_count := len(np.setdiff1d(library.hits.clone, library.names)):
        notes.append(
            f"Marker hits on {unknown_count:,} clones without a fingerprint were not used."
        )
    if unknown_count := gel.end_positions.unknown_count:
        notes.append(f"{unknown_count:,} end positions name no clone with a fingerprint.")
    return tuple(notes)


def _format_warp(noise: CloneNoiseModel, warp: LaneWarp) -> str:
    before, after = (noise.axis.from_units(x)[0] for x in (warp.knots, warp.apply_to(warp.knots)))
    error = np.abs(after - before)
    low, high = before[error >= error.max() / 5][[0, -1]]
    return (
        f"{len(warp.lanes):,} lanes were calibrated differently from the others between about "
        f"{low:.4g} and {high:.4g}, by up to {error.max():.2g}. They were corrected."
    )
