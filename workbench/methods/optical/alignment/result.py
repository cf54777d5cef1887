"""The model stored with an alignment map, and the map that is derived from it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from workbench.core.array_types import BoolArray, FloatArray
from workbench.core.datasets import Dataset
from workbench.maps.model import Group, Map
from workbench.methods.optical.aligner.results import Alignments
from workbench.methods.optical.alignment.placements import to_placements
from workbench.methods.optical.datasets import SiteMaps, get_circular_flags, to_reference
from workbench.methods.optical.noise.model import OpticalNoiseModel
from workbench.methods.optical.settings import AlignSettings
from workbench.methods.optical.significance.samples import (
    AlignmentTrial,
    CoverageForecast,
    NullSample,
)
from workbench.methods.optical.variants.records import Variant

MAX_NEG_LOG10_P = 300  # keeps p-values within the range of float64


@dataclass(frozen=True, eq=False)
class AlignmentResult:
    """An imported map has no null sample, trial or forecast."""

    settings: AlignSettings
    # The number of leading datasets that hold molecules; the rest are references.
    molecule_sets: int
    noise: OpticalNoiseModel
    alignments: Alignments
    neg_log10_p: FloatArray  # of each alignment
    self_scores: FloatArray  # of each molecule
    null: NullSample | None = None
    trial: AlignmentTrial | None = None
    forecast: CoverageForecast | None = None
    variants: tuple[Variant, ...] | None = None  # those of `optical call`, or of an imported SMAP


def create_alignment_map(
    result: AlignmentResult,
    significant: BoolArray,
    molecules: SiteMaps,
    reference: SiteMaps,
    datasets: Sequence[Dataset],
) -> Map:
    alignments = result.alignments
    extra_columns = {
        "p_value": (10 ** -result.neg_log10_p.astype(np.float64).clip(0, MAX_NEG_LOG10_P), np.nan),
        "uniqueness": (alignments.uniqueness, np.nan),
        "matched_sites": (alignments.matched, 0),
        "piece": (alignments.piece + 1, 1),
    }
    contigs = zip(
        reference.names.tolist(),
        reference.lengths.tolist(),
        get_circular_flags(reference).tolist(),
        to_reference(reference).titles.tolist() or [""] * len(reference),
        strict=True,
    )
    return Map(
        name=f"{molecules.name} on {reference.name}",
        method="optical",
        datasets=tuple(dataset.id for dataset in datasets),
        items=molecules.names,
        placements=to_placements(alignments, significant, molecules, extra_columns),
        groups={
            key: Group(name, length, circular, fixed=True, title=title)
            for key, (name, length, circular, title) in enumerate(contigs)
        },
        unit="bp",
        kb_per_unit=0.001,
        model=result,
    )
