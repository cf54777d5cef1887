"""Contig count against coverage, by Lander and Waterman's formula and by Monte Carlo simulation."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from workbench.compute.jobs import Job
from workbench.core.array_types import FloatArray, IntArray
from workbench.core.charts import Chart, Series
from workbench.core.formatting import format_count
from workbench.plugins.planner import PlanFigure, ProjectProgress

MAX_SIMULATED_CLONES = 40_000  # at the highest coverage; a larger genome is extrapolated
MIN_COVERAGE = 0.1  # fold; the left end of the chart
DEFAULT_MAX_COVERAGE = 20  # fold; its right end, unless the plan needs more
SIMULATED_POINT_COUNT = 24  # coverages at which contigs are counted

DetectionFunction = Callable[[FloatArray], FloatArray]  # overlap fraction -> probability


class LibraryModel(NamedTuple):
    genome_inserts: float  # the genome length in insert lengths
    coverage: float
    missed_fraction: float  # of the overlaps; equals the smallest detected overlap fraction
    detection: DetectionFunction


def compute_lander_waterman(coverage: ArrayLike, min_overlap: float) -> FloatArray:
    """Return the expected contigs of two or more clones for each insert length of genome."""
    gap_probability = np.exp(-np.asarray(coverage) * (1 - min_overlap))
    return coverage * gap_probability * (1 - gap_probability)


def simulate_contig_counts(
    library: LibraryModel, coverages: FloatArray, job: Job, seed: int = 1
) -> FloatArray:
    """Return the contig counts of one random library as it grows through ascending `coverages`."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    rng = np.random.default_rng(seed)
    length = min(library.genome_inserts, MAX_SIMULATED_CLONES / coverages[-1])
    start = rng.uniform(0, length, round(coverages[-1] * length))
    first, second = _sample_detected_pairs(start, library.detection, rng)
    later_clone = np.maximum(first, second)

    def count_contigs(coverage: float) -> int:
        present = later_clone < coverage * length
        graph = coo_array(
            (present[present], (first[present], second[present])), shape=(len(start),) * 2
        )
        return int(np.count_nonzero(np.bincount(connected_components(graph, False)[1]) > 1))

    counts = np.array(job.map_blocks("Simulating a library", count_contigs, coverages.tolist()))
    # One contig exists only because the simulated region ends, so it is not extrapolated.
    return np.where(counts > 0, 1 + (counts - 1) * library.genome_inserts / length, 0)


def _sample_detected_pairs(
    start: FloatArray, detection: DetectionFunction, rng: np.random.Generator
) -> tuple[IntArray, IntArray]:
    order = np.argsort(start)
    ordered, pairs = start[order], [np.empty((2, 0), np.int64)]
    for step in range(1, len(start)):
        overlap = 1 - (ordered[step:] - ordered[:-step])
        overlapping = np.flatnonzero(overlap > 0)
        if not len(overlapping):
            break
        detected = overlapping[rng.random(len(overlapping)) < detection(overlap[overlapping])]
        pairs.append(np.stack([order[detected], order[detected + step]]))
    first, second = np.concatenate(pairs, axis=1)
    return first, second


def predict_contig_counts(
    library: LibraryModel, progress: ProjectProgress | None, job: Job
) -> tuple[tuple[PlanFigure, ...], Chart]:
    current_coverage = progress.clone_count / library.genome_inserts if progress else 0
    max_coverage = max(
        DEFAULT_MAX_COVERAGE,
        1.2 * library.coverage,
        min(1.2 * current_coverage, 5 * DEFAULT_MAX_COVERAGE),
    )
    coverages = np.union1d(
        np.geomspace(MIN_COVERAGE, max_coverage, SIMULATED_POINT_COUNT), [library.coverage]
    )
    simulated = simulate_contig_counts(library, coverages, job)
    curve_coverages = np.geomspace(coverages[0], max_coverage, 200)

    def compute_expected(coverage: FloatArray, min_overlap: float) -> FloatArray:
        return library.genome_inserts * compute_lander_waterman(coverage, min_overlap)

    def create_curve(label: str, min_overlap: float, style: str) -> Series:
        contigs = compute_expected(curve_coverages, min_overlap)
        return Series(label, curve_coverages[contigs >= 0.5], contigs[contigs >= 0.5], style)  # type: ignore[arg-type]

    series = [
        create_curve("Lander-Waterman", library.missed_fraction, "line"),
        create_curve("if every overlap were seen", 0, "dashed"),
        Series("Monte Carlo", coverages, simulated, "points"),
    ]
    if progress:
        label = f"your map ({progress.name})"
        series.append(
            Series(label, np.array([current_coverage]), np.array([progress.contig_count]), "points")
        )
    series.append(Series.create_marker_lines("planned coverage", library.coverage))
    chart = Chart(
        "Progress",
        "Coverage (clones over each base)",
        "Contigs",
        tuple(series),
        "Contigs first form, and then join. These curves hold for one chromosome, and for joins "
        "that a pair of clones must prove. An assembly that weighs whole contigs can lie below.",
        log_x=True,
        log_y=True,
    )
    clone_count = round(library.coverage * library.genome_inserts)
    expected_count = max(
        float(compute_expected(np.array(library.coverage), library.missed_fraction)), 0
    )
    if library.coverage > 1:  # the formula counts gaps, so it omits the last contig
        expected_count = max(expected_count, 1)
    simulated_count = float(simulated[np.searchsorted(coverages, library.coverage)])
    figures = [
        PlanFigure(
            "clones",
            clone_count,
            f"{clone_count:,} clones give {library.coverage:g}-fold coverage.",
        ),
        PlanFigure(
            "contigs",
            expected_count,
            f"Lander and Waterman's formula expects {format_count(expected_count, 'contig')}.",
        ),
        PlanFigure(
            "contigs_simulated",
            simulated_count,
            f"A simulated library gives {simulated_count:,.0f}.",
        ),
    ]
    if progress:
        contigs = format_count(progress.contig_count, "contig")
        text = f"Your map has {contigs}, from {progress.clone_count:,} clones."
        figures.append(PlanFigure("contigs_reached", progress.contig_count, text))
    return tuple(figures), chart
