"""The null distribution: best scores against the reference with its fragments shuffled."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from workbench.compute.jobs import Job
from workbench.core.array_types import FloatArray, IntArray
from workbench.methods.optical.aligner.aligner import AUTOMATIC, EXHAUSTIVE, Aligner
from workbench.methods.optical.aligner.hits import MIN_ALIGNABLE_SITES
from workbench.methods.optical.datasets import (
    SiteMaps,
    compute_fragment_bounds,
    concatenate_maps,
    convert_fragments_to_sites,
)
from workbench.methods.optical.noise.imaging import extract_regions
from workbench.methods.optical.regions.gaps import overlaps_gap
from workbench.methods.optical.regions.tandem_arrays import remove_tandem_arrays
from workbench.methods.optical.significance.samples import SHUFFLED_COPY, NullSample

SHUFFLE_COUNT, DIRECT_SHUFFLE_COUNT = 6, 4  # the direct method averages four, as Sarkar et al. do
# queries; the tail fit needs the first and gains little past the second
MIN_SAMPLE_SIZE, MAX_SAMPLE_SIZE = 200, 1500
CELL_BUDGET = 1.4e10  # sample sites times reference sites; bounds the time of each shuffle
# The cost of extending a query's anchors, in equivalent reference sites.
EXTENSION_COST_SITES = 100_000
MAX_NULL_SITES = 250  # a longer query is truncated, to bound its cost
STAGE = "Aligning to shuffled references"


def shuffle_fragments(maps: SiteMaps, rng: Generator) -> SiteMaps:
    """Permute the fragments within each map, keeping end fragments and gaps fixed."""
    (map_index, start, end), counts = compute_fragment_bounds(maps), maps.site_counts + 1
    sizes = end - start
    is_fixed = overlaps_gap(maps, map_index, start, end)
    stops = np.cumsum(counts)
    is_fixed[stops - 1] = is_fixed[stops - counts] = True
    order = np.argsort(np.cumsum(is_fixed) + np.where(is_fixed, 0, rng.random(len(sizes))))
    positions = convert_fragments_to_sites(sizes[order], counts)["positions"]
    return maps.replace(positions=positions)


def compute_null_scores(
    aligner: Aligner, queries: SiteMaps, seeds: range, job: Job, stage: str = STAGE
) -> FloatArray:
    """Return each query's best score against one shuffled reference for each of `seeds`.

    The search is that of the real alignments, minus the index, which would resolve no query.
    """
    options = aligner.options
    if options.strategy == AUTOMATIC:
        options = replace(options, strategy=EXHAUSTIVE)
    # Shuffling leaves a tandem array unchanged, which would raise every molecule's threshold.
    columns, masked = [], remove_tandem_arrays(aligner.targets)
    for number, seed in enumerate(seeds, 1):
        targets = shuffle_fragments(masked, np.random.default_rng(seed))
        alignments = Aligner(targets, aligner.noise, options).align_queries(
            queries, job, f"{stage} ({number} of {len(seeds)})"
        )
        columns.append(alignments.get_best_scores(len(queries)))
    return np.column_stack(columns).astype(np.float32)


def sample_null_scores(
    aligner: Aligner, queries: SiteMaps, job: Job, max_size: int = MAX_SAMPLE_SIZE
) -> NullSample:
    """Score a sample of `queries` under the null. At least one must have enough sites to align."""
    usable = np.flatnonzero(queries.site_counts >= MIN_ALIGNABLE_SITES)
    mean_sites = queries.site_counts[usable].clip(max=MAX_NULL_SITES).mean()
    budget_size = CELL_BUDGET / (
        mean_sites * (len(aligner.targets.positions) + EXTENSION_COST_SITES)
    )
    sample_size = min(max(int(budget_size), MIN_SAMPLE_SIZE), max_size)
    indices = usable[_sample_by_quantile(queries.site_counts[usable], sample_size)]
    sample = _truncate_maps(queries.strip_metadata().select_maps(indices))
    copies = sample.select_maps(np.arange(sample_size - len(indices)) % len(indices))
    if len(copies):
        sample = concatenate_maps([sample, shuffle_fragments(copies, np.random.default_rng(0))])
    return NullSample(
        np.append(indices, np.full(len(copies), SHUFFLED_COPY)),
        sample.site_counts + 1,
        sample.lengths / 1000,
        compute_null_scores(aligner, sample, range(SHUFFLE_COUNT), job),
    )


def _sample_by_quantile(sizes: IntArray, count: int) -> IntArray:
    """Return indices evenly spaced in size rank, including the smallest and the largest."""
    ranks = np.linspace(0, len(sizes) - 1, min(count, len(sizes))).round().astype(np.int64)
    return np.sort(np.argsort(sizes, kind="stable")[ranks])


def _truncate_maps(maps: SiteMaps) -> SiteMaps:
    is_long, sizes = maps.site_counts > MAX_NULL_SITES, maps.lengths.copy()
    sizes[is_long] = maps.positions[maps.offsets[:-1][is_long] + MAX_NULL_SITES]
    return extract_regions(maps, np.arange(len(maps)), np.zeros(len(maps)), sizes)
