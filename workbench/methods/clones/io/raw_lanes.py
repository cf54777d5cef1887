"""The last step of every reader: lanes in any order become validated `Fingerprints`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from workbench.core.array_types import (
    FloatArray,
    IntArray,
)
from workbench.core.arrays import compute_offsets
from workbench.core.datasets import to_text_array
from workbench.core.errors import InputError
from workbench.io.names import deduplicate_names, format_name_list
from workbench.io.paths import describe_sources
from workbench.methods.clones.datasets import MAX_BANDS, MAX_CHANNELS, MAX_CLONES, Fingerprints


class RawLanes(NamedTuple):
    names: Sequence[str]
    clone: IntArray  # for each band: an index into `names`
    value: IntArray | FloatArray
    channel: IntArray | None = None
    channel_names: tuple[str, ...] = ("",)


def to_fingerprints(paths: Sequence[Path], lanes: RawLanes, **fields: Any) -> Fingerprints:
    counts = np.bincount(lanes.clone, minlength=len(lanes.names))
    _check_limits(paths[0], lanes, counts)
    # A non-negative float sorts as its bits do, so one sort orders clone, channel and value.
    keys = lanes.clone.astype(np.uint64) << np.uint64(40)
    keys |= np.abs(lanes.value, dtype=np.float32).view(np.uint32)
    if lanes.channel is not None:
        keys |= lanes.channel.astype(np.uint64) << np.uint64(32)
    if (keys[1:] < keys[:-1]).any():
        keys.sort()
    bands = keys.astype(np.uint32).view(np.float32)
    keys >>= np.uint64(32)
    return Fingerprints(
        **describe_sources(*paths),
        names=to_text_array(lanes.names),
        offsets=compute_offsets(counts),
        bands=bands,
        channels=keys.astype(np.uint8),
        channel_names=lanes.channel_names,
        **fields,
    )


def _check_limits(path: Path, lanes: RawLanes, counts: IntArray) -> None:
    if not len(counts):
        raise InputError(path, "it holds no clones")
    if len(counts) > MAX_CLONES:
        raise InputError(path, f"{len(counts):,} clones are over the limit of {MAX_CLONES:,}")
    if len(lanes.channel_names) > MAX_CHANNELS:
        count = len(lanes.channel_names)
        raise InputError(path, f"{count:,} dyes or digests are over the limit of {MAX_CHANNELS}")
    if counts.max() > MAX_BANDS:
        name, count = lanes.names[int(counts.argmax())], counts.max()
        raise InputError(path, f"{name} has {count:,} bands, over the limit of {MAX_BANDS:,}")


def rename_repeated_lanes(names: list[str]) -> tuple[list[str], tuple[str, ...]]:
    """Suffix repeated names with .2, .3 and so on; also return a note if there are any."""
    unique_names = deduplicate_names(names, ".")
    renamed = [new for old, new in zip(names, unique_names, strict=True) if new != old]
    note = (
        f"Lanes that repeat a clone's name were kept under new names: {format_name_list(renamed)}."
    )
    return unique_names, (note,) if renamed else ()
