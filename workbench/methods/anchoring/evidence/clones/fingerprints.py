"""In-silico fingerprints of the contigs, and their positions in a clone map."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from workbench.compute.jobs import Job, split_range
from workbench.core.array_types import FloatArray, IntArray
from workbench.maps.model import UNPLACED
from workbench.methods.anchoring.datasets import ContigSequences
from workbench.methods.anchoring.evidence.interface import EvidenceSource
from workbench.methods.anchoring.model.statistics import iter_groups
from workbench.methods.anchoring.settings import AnchorSettings
from workbench.methods.clones.consensus.band_model import BandModel
from workbench.methods.clones.datasets import CloneAnnotations, Fingerprints
from workbench.methods.clones.io.raw_lanes import RawLanes, to_fingerprints
from workbench.methods.clones.io.sequence import CloneDigestOptions, create_protocol, to_gel_units
from workbench.methods.clones.library.digests import digest_sequence
from workbench.methods.clones.library.merging import merge_datasets
from workbench.methods.clones.noise.normalized_gel import NormalizedGel
from workbench.methods.clones.overlaps.pair_scoring import score_pairs
from workbench.methods.clones.overlaps.screening import screen_pairs
from workbench.methods.clones.review.analyzer import CloneAnalyzer, create_analyzer

PIECE_LENGTHS = (0.6, 0.25)  # clone lengths; long pieces are specific, short ones precise
MIN_BANDS = 7  # a piece with fewer matches by chance
CANDIDATE_CLONES, CANDIDATE_LOCI = 20, 3  # scored for each piece; bound the run time
MIN_LOG_ODDS_MARGIN = 3.0  # above the best random match in the whole map
MIN_WINDOW_FRACTION = 0.6  # of a piece's bands that must lie in its window
MAX_AGAROSE_BANDS = 60  # a clone with more has a capillary fingerprint
STAGE = "Matching in-silico fingerprints"


def locate_fingerprints(
    source: EvidenceSource, sequences: ContigSequences, settings: AnchorSettings, job: Job
) -> tuple[IntArray, FloatArray, IntArray, FloatArray]:
    """Return the contig, bp, clone contig and map position of each piece that is located."""
    map, located = source.map, np.empty((0, 4))
    assert map is not None
    datasets = [data for data in source.datasets if isinstance(data, CloneAnnotations)]
    analyzer = create_analyzer(map, datasets)
    if isinstance(analyzer, CloneAnalyzer):
        typical_band_count = analyzer.model.typical_clone_length
        pieces, item, bp = _digest_into_pieces(
            sequences, analyzer.library, typical_band_count, settings, job
        )
        if len(item) and len(pieces.channel_names) == len(analyzer.library.channel_names):
            pieces = replace(pieces, channel_names=analyzer.library.channel_names)
            piece, group, position = _locate_pieces(source, analyzer, pieces, job).T
            located = np.column_stack(
                [item[piece.astype(int)], bp[piece.astype(int)], group, position]
            )
    return (
        located[:, 0].astype(np.int64),
        located[:, 1],
        located[:, 2].astype(np.int64),
        located[:, 3],
    )


def _digest_into_pieces(
    sequences: ContigSequences,
    library: Fingerprints,
    typical_band_count: float,
    settings: AnchorSettings,
    job: Job,
) -> tuple[Fingerprints, FloatArray, FloatArray]:
    """Return fingerprints of overlapping runs of fragments, with the contig and middle of each."""
    has_dyes = len(library.channel_names) > 1 and typical_band_count > MAX_AGAROSE_BANDS
    options = CloneDigestOptions(
        fingerprint="capillary" if has_dyes or settings.multiplier else "agarose",
        enzyme=settings.clone_enzyme,
        ladder=settings.ladder,
        multiplier=settings.multiplier,
    )
    sizes = [max(round(fraction * typical_band_count), MIN_BANDS) for fraction in PIECE_LENGTHS]
    positions, bands = [], []
    for contig, record in enumerate(sequences.iter_records()):
        job.report_progress("Digesting the contigs", contig, len(sequences))
        fragments = digest_sequence(record.bases, create_protocol(options))
        all_bands = np.stack([fragments.size, fragments.channel])
        for window in _list_windows(len(fragments.start), sizes):
            positions.append((contig, (fragments.start[window] + fragments.end[window]).mean() / 2))
            bands.append(all_bands[:, window])
    if not positions:
        return library, np.empty(0), np.empty(0)
    clone = np.arange(len(bands)).repeat([piece_bands.shape[1] for piece_bands in bands])
    names = [f"\t{index}" for index in range(len(bands))]  # no clone name contains a tab
    lanes = to_gel_units(RawLanes(names, clone, *np.concatenate(bands, axis=1)), options)
    pieces = to_fingerprints([Path(sequences.name)], _filter_visible_bands(lanes, library))
    item, bp = np.array(positions).T
    return pieces, item, bp


def _list_windows(fragment_count: int, sizes: list[int]) -> list[slice]:
    """Return windows of each of `sizes` that overlap by half."""
    windows = []
    for size in (
        {min(size, fragment_count) for size in sizes} if fragment_count >= MIN_BANDS else ()
    ):
        firsts = np.linspace(
            0, fragment_count - size, -(-2 * (fragment_count - size) // size) + 1
        ).astype(int)
        windows += [slice(first, first + size) for first in firsts]
    return windows


def _filter_visible_bands(lanes: RawLanes, library: Fingerprints) -> RawLanes:
    visible = (lanes.value >= library.bands.min()) & (lanes.value <= library.bands.max())
    channel = None if lanes.channel is None else lanes.channel[visible]
    return lanes._replace(clone=lanes.clone[visible], value=lanes.value[visible], channel=channel)


def _locate_pieces(
    source: EvidenceSource, analyzer: CloneAnalyzer, pieces: Fingerprints, job: Job
) -> FloatArray:
    """Return rows of piece, group and position: screen the clones, then score their consensus."""
    map, clone_count, noise = source.map, len(analyzer.library), analyzer.noise
    assert map is not None
    shifts = np.append(noise.shifts, np.zeros(len(pieces))) if len(noise.shifts) else noise.shifts
    noise = replace(noise, shifts=shifts)
    gel = NormalizedGel(merge_datasets([analyzer.library, pieces]), noise)
    model, placements = BandModel(gel, noise), map.placements
    clones = np.flatnonzero(placements.group[map.best_rows] != UNPLACED)
    queries = gel.lanes.select_lanes(clone_count + np.arange(len(pieces)))
    piece, clone = screen_pairs(gel.lanes.select_lanes(clones), CANDIDATE_CLONES, job, queries)
    scores = score_pairs(
        gel.lanes, clone_count + piece, clones[clone], noise.agreement, job
    ).log_ratio
    order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > 0)]
    rows, candidates = map.best_rows[clones[clone[order]]], list(iter_groups(piece[order]))
    min_log_ratio = (
        np.log(sum(np.ptp(map.get_extent(key)) for key in map.groups) + 1) + MIN_LOG_ODDS_MARGIN
    )

    def locate_block(span: tuple[int, int]) -> list[tuple[int, int, float]]:
        located = []
        for piece_index, indices in candidates[slice(*span)]:
            loci = _select_distinct_loci(
                placements.group[rows[indices]],
                placements.middle[rows[indices]],
                model.typical_clone_length,
            )
            contigs = {analyzer.get_contig(map, group): group for group, _ in loci}
            targets = [(analyzer.get_contig(map, group), position) for group, position in loci]
            for window in model.find_windows(clone_count + piece_index, targets)[:1]:
                is_covered = (
                    window.end - window.start >= MIN_WINDOW_FRACTION * queries.sizes[piece_index]
                )
                if is_covered and window.log_ratio >= min_log_ratio:
                    located.append(
                        (piece_index, contigs[window.contig], (window.start + window.end) / 2)
                    )
        return located

    blocks = job.map_blocks(STAGE, locate_block, split_range(len(candidates), 500))
    return np.array([entry for block in blocks for entry in block]).reshape(-1, 3)


def _select_distinct_loci(
    groups: IntArray, middles: FloatArray, min_distance: float
) -> list[tuple[int, float]]:
    loci: list[tuple[int, float]] = []
    for group, position in zip(groups.tolist(), middles.tolist(), strict=True):
        if all(
            group != known_group or abs(position - known_position) > min_distance
            for known_group, known_position in loci
        ):
            loci.append((group, position))
    return loci[:CANDIDATE_LOCI]
