"""Merging of several datasets into one library, in which a clone is identified by its name."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from workbench.core.array_types import FloatArray, IntArray, TextArray
from workbench.core.arrays import compute_offsets, encode_names
from workbench.core.datasets import to_text_array
from workbench.core.errors import WorkbenchError
from workbench.methods.clones.datasets import MAX_CHANNELS, CloneAnnotations, Fingerprints
from workbench.methods.clones.library.annotations import AnnotationCollector


class IndexedHits(NamedTuple):
    """Clone i is hit by marker[offsets[i]:offsets[i + 1]]: ascending indices into `names`."""

    offsets: IntArray
    marker: IntArray
    names: TextArray


def index_hits(library: Fingerprints) -> IndexedHits:
    hits = library.hits
    names, markers = np.unique(hits.marker, return_inverse=True)
    clone_names = library.names.tolist() if len(names) else []
    clone_indices = {name: clone for clone, name in enumerate(clone_names)}
    clones = np.array([clone_indices.get(name, -1) for name in hits.clone.tolist()], np.int64)
    clones, markers = np.unique(np.stack([clones, markers])[:, clones >= 0], axis=1)
    return IndexedHits(np.searchsorted(clones, np.arange(len(library) + 1)), markers, names)


def merge_datasets(datasets: Sequence[CloneAnnotations]) -> Fingerprints:
    """Return one library in which clones keep the order of their first appearance.

    Channels of the same name are one channel. Where a clone has a channel in two datasets, the
    later lane is a rerun and replaces the earlier.
    """
    fingerprints = [data for data in datasets if isinstance(data, Fingerprints)]
    if not fingerprints:
        raise WorkbenchError("There are markers or remarks, but no clone fingerprints.")
    if len(datasets) == 1:
        return fingerprints[0]
    clone_indices: dict[str, int] = {}
    clones = [encode_names(data.names.tolist(), clone_indices) for data in fingerprints]
    channel_indices: dict[str, int] = {}
    channels = [encode_names(data.channel_names, channel_indices) for data in fingerprints]
    if len(channel_indices) > MAX_CHANNELS:
        raise WorkbenchError(f"The files hold more than {MAX_CHANNELS} dyes or digests.")
    owner, channel, bands = _select_latest_bands(fingerprints, clones, channels)
    order = np.lexsort((channel, owner))
    gels = np.full(len(clone_indices), "", fingerprints[0].names.dtype)
    for data, rows in zip(fingerprints, clones, strict=True):
        gels[rows[: len(data.gels)]] = data.gels
    collector = AnnotationCollector()
    for dataset in datasets:
        collector.add_dataset(dataset)
    return Fingerprints(
        name=fingerprints[0].name,
        names=to_text_array(list(clone_indices)),
        offsets=compute_offsets(np.bincount(owner, minlength=len(clone_indices))),
        bands=bands[order],
        channels=channel[order].astype(np.uint8),
        channel_names=tuple(channel_indices),
        gels=gels,
        insert_kb=next((data.insert_kb for data in fingerprints if data.insert_kb), None),
        tolerance=next((data.tolerance for data in fingerprints if data.tolerance), None),
        gel_length=next((data.gel_length for data in fingerprints if data.gel_length), None),
        source_details=fingerprints[0].source_details,
        buried_in={
            name: parent for data in fingerprints for name, parent in data.buried_in.items()
        },
        sequencing={
            name: status for data in fingerprints for name, status in data.sequencing.items()
        },
        **collector.to_fields(),
    )


def _select_latest_bands(
    fingerprints: Sequence[Fingerprints], clones: Sequence[IntArray], channels: Sequence[IntArray]
) -> tuple[IntArray, IntArray, FloatArray]:
    owner = np.concatenate(
        [np.repeat(rows, data.band_counts) for data, rows in zip(fingerprints, clones, strict=True)]
    )
    channel = np.concatenate(
        [indices[data.channels] for data, indices in zip(fingerprints, channels, strict=True)]
    )
    source = np.repeat(np.arange(len(fingerprints)), [len(data.bands) for data in fingerprints])
    lane = owner * MAX_CHANNELS + channel
    latest = np.zeros(lane.max(initial=0) + 1, np.int64)
    np.maximum.at(latest, lane, source)
    kept = source == latest[lane]
    return owner[kept], channel[kept], np.concatenate([data.bands for data in fingerprints])[kept]
