"""Charts of the fitted noise model over its data, and a table of its parameters."""

import numpy as np

from workbench.core.charts import Chart, Columns, Series
from workbench.core.datasets import to_text_array
from workbench.methods.optical.aligner.chunks import extract_chunks
from workbench.methods.optical.aligner.results import Alignments
from workbench.methods.optical.datasets import SiteMaps
from workbench.methods.optical.noise.estimation import compute_sizing_residuals, count_detections
from workbench.methods.optical.noise.model import OpticalNoiseModel

MAX_PLOTTED_ALIGNMENTS = 2000  # keeps the scatter plot legible and fast
MIN_SITES_PER_BIN = 20  # a detection rate from fewer sites is too noisy to plot


def create_noise_charts(
    alignments: Alignments, queries: SiteMaps, targets: SiteMaps, noise: OpticalNoiseModel
) -> list[Chart]:
    alignments = alignments.select_rows(
        np.arange(0, len(alignments), len(alignments) // MAX_PLOTTED_ALIGNMENTS + 1)
    )
    chunks = extract_chunks(alignments, queries, targets)
    chunks = chunks.select_rows(~chunks.outlier)
    sizing = compute_sizing_residuals(alignments, chunks, targets, noise)
    if not len(sizing.kb):
        return []
    detections = count_detections(alignments, chunks, targets)
    sizes = np.linspace(0, sizing.kb.max(), 200)
    limit = 2 * np.sqrt(noise.compute_variance(sizes))
    is_plotted = detections.total_count >= MIN_SITES_PER_BIN
    distances = np.geomspace(0.1, 30, 200)
    counts, edges = np.histogram(alignments.stretch, 40)
    band = np.concatenate([sizes, [np.nan], sizes]), np.concatenate([limit, [np.nan], -limit])
    return [
        Chart(
            "Sizing error",
            "True size of the interval (kb)",
            "Measured less true (kb)",
            (
                Series("intervals", sizing.kb, sizing.error, "points"),
                Series("two standard deviations, as fitted", *band),
            ),
            "About 95% of the points should lie between the lines, at every size.",
        ),
        Chart(
            "Sites seen",
            "Distance from the last matched site (kb)",
            "Share seen",
            (
                Series(
                    "observed",
                    detections.kb[is_plotted],
                    (detections.detected_count / detections.total_count)[is_plotted],
                    "points",
                ),
                Series(
                    "fitted",
                    distances,
                    noise.detected * (1 - noise.compute_merge_probability(distances)),
                ),
            ),
            "The rise shows the resolution, and the plateau how well the enzyme worked.",
            log_x=True,
        ),
        Chart(
            "Stretch",
            "Measured over true length",
            "Molecules",
            (
                Series("aligned molecules", edges, counts, "bars"),
                Series.create_marker_lines("fitted scale", noise.scale),
            ),
            "Two peaks mean runs that were scaled differently; align those one at a time.",
        ),
    ]


def create_noise_table(noise: OpticalNoiseModel) -> Columns:
    parameters = {
        "Mean distance between a molecule's sites (kb)": noise.spacing_kb,
        "Share of the true sites that is seen": noise.detected,
        "False sites in 100 kb": noise.false_per_100kb,
        "Sizing error of any interval (kb)": noise.floor_sd,
        "Sizing error of 1 kb, growing with the root of the size (kb)": noise.sizing_sd,
        "Sizing error in proportion to the size": noise.relative_sd,
        "Measured over true size": noise.scale,
        "Standard deviation of a molecule's own scale": noise.stretch_sd,
        "Distance at which two sites are seen as one half the time (kb)": noise.resolution_kb,
        "Share of the intervals with an insertion or a deletion": noise.outlier_rate,
    }
    return {"figure": to_text_array(list(parameters)), "value": np.array(list(parameters.values()))}
