"""Search the nearby reference for the unaligned ends of molecules that stop at one position.

A short piece beyond a junction is not significant against a whole genome, but is against a few Mb.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import IntArray
from workbench.core.arrays import split_at_gaps
from workbench.methods.optical.aligner.aligner import Aligner, AlignerOptions
from workbench.methods.optical.aligner.results import Alignments
from workbench.methods.optical.datasets import SiteMaps
from workbench.methods.optical.noise.imaging import extract_regions
from workbench.methods.optical.noise.model import OpticalNoiseModel
from workbench.methods.optical.variants.axis import ReferenceAxis
from workbench.methods.optical.variants.junctions import compute_junction_tolerance
from workbench.methods.optical.variants.paths import MIN_RUN_SITES, CollinearRuns

SEARCH_RADIUS_BP = 1e6
MIN_STOPPING_MOLECULES = 3
AMPLE_JUNCTION_COUNT = 4  # where so many molecules already continue elsewhere, no search is needed
# Nats above the window's null score. Tails in a novel sequence all make the same chance match, so
# their agreement does not replace significance.
TAIL_SCORE_MARGIN = 3.0
BEST_ONLY = AlignerOptions(min_score=np.inf)


def realign_tails(
    runs: CollinearRuns,
    molecules: SiteMaps,
    axis: ReferenceAxis,
    noise: OpticalNoiseModel,
    job: Job,
) -> Iterator[Alignments]:
    """Yield new pieces for each position at which several molecules stop matching."""
    path, gap = runs.path, compute_junction_tolerance(noise) / 4
    first = np.flatnonzero(np.diff(path.owner, prepend=-1))
    last = np.flatnonzero(np.diff(path.owner, append=-1))
    points, sides = np.append(first, last), np.repeat([-1, 1], len(first))
    owners = path.owner[points]
    sites_before = path.site[points] - molecules.offsets[owners]
    tail_counts = np.where(
        sides < 0, sites_before, molecules.site_counts[owners] - sites_before - 1
    )
    inner = runs.junction_points[np.diff(path.owner)[runs.junction_points] == 0]
    junction_flanks = np.sort(path.reference_bp[np.append(inner, inner + 1)])
    for direction in (-1, 1):
        is_stop = (tail_counts >= MIN_RUN_SITES) & (sides * path.direction[points] == direction)
        stops = np.flatnonzero(is_stop)
        stops = stops[np.argsort(path.reference_bp[points[stops]], kind="stable")]
        for members in split_at_gaps(path.reference_bp[points[stops]], gap):
            if len(members) < MIN_STOPPING_MOLECULES:
                continue
            rows = stops[members]
            position = float(np.median(path.reference_bp[points[rows]]))
            bounds = np.searchsorted(junction_flanks, [position - gap, position + gap])
            if bounds[1] - bounds[0] < AMPLE_JUNCTION_COUNT:
                job.raise_if_cancelled()
                yield _align_tails(runs, points[rows], sides[rows], molecules, axis, noise)


def _align_tails(
    runs: CollinearRuns,
    points: IntArray,
    sides: IntArray,
    molecules: SiteMaps,
    axis: ReferenceAxis,
    noise: OpticalNoiseModel,
) -> Alignments:
    """Each tail lies before its point of the path if its side is -1, and otherwise after it."""
    stops, is_after = runs.path.select_rows(points), sides > 0
    starts = np.where(is_after, stops.bp + 1, 0)
    ends = np.where(is_after, molecules.lengths[stops.owner], stops.bp - 1)
    selected = molecules.select_maps(stops.owner)
    tails = extract_regions(selected, np.arange(len(selected)), starts, ends - starts)
    position = float(np.median(stops.reference_bp))
    contig_start, contig_end = axis.get_contig_bounds(position)
    low = max(position - SEARCH_RADIUS_BP, contig_start)
    high = min(position + SEARCH_RADIUS_BP, contig_end)
    window = SiteMaps.from_sites([axis.get_sites_between(low, high) - low], [high - low])
    aligner = Aligner(window, noise, BEST_ONLY)
    pieces = aligner.align_queries(tails, Job(1))
    pieces = pieces.select_rows(pieces.score > aligner.null_score + TAIL_SCORE_MARGIN)

    owners, starts = stops.owner[pieces.query], starts[pieces.query]
    skipped_counts = [
        np.searchsorted(molecules.get_sites(owner), start)
        for owner, start in zip(owners.tolist(), starts.tolist(), strict=True)
    ]
    first_site = int(np.searchsorted(axis.sites, low) - np.searchsorted(axis.sites, contig_start))
    pairs = replace(
        pieces.pairs,
        query_site=pieces.pairs.query_site
        + np.repeat(np.array(skipped_counts, np.int32), pieces.matched),
        target_site=pieces.pairs.target_site + first_site,
    )
    return pieces.replace(
        query=owners,
        target=pieces.target + axis.find_contig(position),
        query_start=pieces.query_start + starts,
        query_end=pieces.query_end + starts,
        target_start=pieces.target_start + low - contig_start,
        target_end=pieces.target_end + low - contig_start,
        pairs=pairs,
    )
