"""Reading sequence as clones, by digesting it in silico."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import (
    FloatArray,
)
from workbench.core.errors import WorkbenchError
from workbench.core.settings import Settings, define_setting
from workbench.methods.clones.io.raw_lanes import RawLanes, rename_repeated_lanes, to_fingerprints
from workbench.plugins.interfaces import Imported, Reader
from workbench.sequences.enzymes import parse_enzymes
from workbench.sequences.fasta import FASTA_SUFFIXES, detect_fasta, read_fasta

if TYPE_CHECKING:
    from workbench.methods.clones.library.digests import DigestProtocol

DYES = ("B", "G", "Y", "R")
PIECE_COVERAGE = 4  # pieces over each base of a long sequence, so that neighbours overlap amply
MAX_UNSPLIT_PIECES = 2  # a sequence of up to this many piece lengths stays one clone


@dataclass(frozen=True)
class CloneDigestOptions(Settings):
    fingerprint: str = define_setting(
        "agarose",
        "How sequence is digested: with HindIII for agarose, or with BamHI, EcoRI, XbaI and XhoI "
        "as four dyes and HaeIII for a capillary.",
        choices=("agarose", "capillary"),
    )
    enzyme: str = define_setting("", "Other enzymes, by name or site, with commas between them.")
    piece_kb: float = define_setting(
        150.0, "Long sequences are cut into overlapping clones of this size.", unit="kb", low=5
    )
    ladder: str = define_setting(
        "", "To give migration and not bp: pairs of size:migration, as in 23130:540,564:1930."
    )
    smallest_band: int | None = define_setting(
        None, "By default 600 for agarose and 50 for a capillary.", unit="bp", low=1, advanced=True
    )
    largest_band: int | None = define_setting(
        None, "By default 40,000 and 500.", unit="bp", low=1, high=10_000_000, advanced=True
    )
    multiplier: float = define_setting(
        0.0,
        "To code dyes as for FPC: the size above the smallest times this, one range a dye.",
        low=0,
        high=100,
        advanced=True,
    )


def create_protocol(options: CloneDigestOptions) -> "DigestProtocol":
    from workbench.methods.clones.library.digests import AGAROSE, CAPILLARY, DigestProtocol

    default = AGAROSE if options.fingerprint == "agarose" else CAPILLARY
    return DigestProtocol(
        options.enzyme or default.cutters,
        default.trimmers,
        options.smallest_band or default.min_size,
        options.largest_band or default.max_size,
    )


def _read_sequences(paths: Sequence[Path], options: CloneDigestOptions, job: Job) -> Imported:
    from workbench.methods.clones.library.digests import digest_sequence

    protocol, names, remarks = create_protocol(options), [], []
    sizes, channels = [], []
    for record in (record for path in paths for record in read_fasta(path)):
        job.report_progress(f"Digesting {record.name}")
        fragments = digest_sequence(record.bases, protocol)
        size = fragments.size
        for piece, (start, end) in enumerate(
            _split_into_pieces(len(record.bases), options.piece_kb), 1
        ):
            first, last = np.searchsorted(fragments.start, [start, end])
            inside = first + np.flatnonzero(fragments.end[first:last] <= end)
            names.append(f"{record.name}sd{piece}")
            remarks.append(f"Digest of {record.name}, bases {start + 1:,} to {end:,}")
            sizes.append(size[inside])
            channels.append(fragments.channel[inside])
    names, notes = rename_repeated_lanes(names)
    clone = np.arange(len(names)).repeat([len(piece_sizes) for piece_sizes in sizes])
    lanes = to_gel_units(
        RawLanes(names, clone, np.concatenate(sizes), np.concatenate(channels)), options
    )
    data = to_fingerprints(paths, lanes, remarks=dict(zip(names, remarks, strict=True)))
    enzyme_names = ", ".join(filter(None, [protocol.cutters, protocol.trimmers]))
    note = f"The sequence was digested with {enzyme_names}."
    if not options.ladder and not options.multiplier:
        note += " Its bands are in bp; beside gels in migration units, set the option 'ladder'."
    return Imported((data,), notes=(*notes, note))


def _split_into_pieces(length: int, piece_kb: float) -> list[tuple[int, int]]:
    size = int(piece_kb * 1000)
    if length <= MAX_UNSPLIT_PIECES * size:
        return [(0, length)]
    count = int(np.ceil(PIECE_COVERAGE * (length - size) / size)) + 1
    return [(start, start + size) for start in np.linspace(0, length - size, count, dtype=int)]


def to_gel_units(lanes: RawLanes, options: CloneDigestOptions) -> RawLanes:
    protocol = create_protocol(options)
    cutters = tuple(enzyme.name for enzyme in parse_enzymes(protocol.cutters))
    if options.multiplier:
        shift = np.asarray(lanes.channel) * (protocol.max_size - protocol.min_size)
        coded = np.round(options.multiplier * (lanes.value - protocol.min_size + shift))
        return lanes._replace(value=coded, channel=None)
    if options.ladder:
        sizes, migrations = _parse_ladder(options.ladder)
        in_range = (lanes.value >= sizes[0]) & (lanes.value <= sizes[-1])
        values = np.interp(np.log(lanes.value[in_range]), np.log(sizes), migrations).round()
        lanes = RawLanes(
            lanes.names, lanes.clone[in_range], values, np.asarray(lanes.channel)[in_range]
        )
    if options.fingerprint == "capillary" and len(cutters) <= len(DYES):
        return lanes._replace(channel_names=DYES[: len(cutters)])
    return lanes._replace(channel_names=cutters if len(cutters) > 1 else ("",))


def _parse_ladder(text: str) -> FloatArray:
    """Return the ladder's ascending sizes and their migrations."""
    pairs = [re.fullmatch(r"([1-9]\d*):(\d+\.?\d*)", pair.strip()) for pair in text.split(",")]
    if len(pairs) < 2 or not all(pairs):
        raise WorkbenchError(
            f"The option 'ladder' is {text!r}; it needs two or more size:migration pairs, "
            "as in 23130:540,564:1930."
        )
    return np.array(sorted((float(pair[1]), float(pair[2])) for pair in pairs if pair)).T


READER = Reader(
    "clone-digest",
    "Sequence to digest into clones (FASTA)",
    FASTA_SUFFIXES,
    # Sequence is more often meant as a reference or as contigs to anchor.
    lambda path, head: detect_fasta(path, head) / 3,
    _read_sequences,
    CloneDigestOptions,
)
