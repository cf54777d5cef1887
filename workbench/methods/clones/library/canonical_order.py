"""Assembly in order of name, so that the order of the lanes in a file cannot change the map.

The noise model and the threshold are fitted on samples, which are drawn by index.
"""

from dataclasses import replace

import numpy as np

from workbench.core.array_types import IntArray
from workbench.core.arrays import gather_ragged
from workbench.maps.model import Map, Placements
from workbench.methods.clones.datasets import Fingerprints
from workbench.methods.clones.schema import CloneMapModel


def reorder_clones(library: Fingerprints, order: IntArray) -> Fingerprints:
    """Return the library in which clone i is clone order[i] of `library`."""
    offsets, bands = gather_ragged(library.offsets, order)
    return replace(
        library,
        names=library.names[order],
        offsets=offsets,
        bands=library.bands[bands],
        channels=library.channels[bands],
        gels=library.gels[order] if len(library.gels) else library.gels,
    )


def restore_clone_order(map: Map, order: IntArray) -> Map:
    """Return a map of `reorder_clones(library, order)` as a map of `library`."""
    rank, model = np.argsort(order), map.get_model(CloneMapModel)
    columns = {name: column[rank] for name, column in map.placements.to_columns().items()}
    del columns["item"]
    calibration, overlaps, noise = model.calibration, model.overlaps, model.band_noise
    model = CloneMapModel(
        replace(
            calibration,
            chimeras=order[calibration.chimeras],
            bridging_clones=order[calibration.bridging_clones],
        ),
        replace(
            overlaps,
            first=order[overlaps.first].astype(overlaps.first.dtype),
            second=order[overlaps.second].astype(overlaps.second.dtype),
        ),
        replace(
            noise,
            shifts=noise.shifts[rank],
            off_scale=order[noise.off_scale],
            warps=tuple(replace(warp, lanes=order[warp.lanes]) for warp in noise.warps),
        ),
    )
    placements = Placements.from_columns(len(order), **columns)
    return replace(map, items=map.items[rank], placements=placements, model=model)
