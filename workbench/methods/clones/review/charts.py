"""Charts of a clone library's fitted noise model, drawn over the data."""

import numpy as np

from workbench.core.array_types import (
    BoolArray,
    RowSelector,
)
from workbench.core.charts import Chart, Series
from workbench.methods.clone_assembly.review.charts import create_pair_charts
from workbench.methods.clone_assembly.review.scored_assembly import ScoredAssembly
from workbench.methods.clones.fitting.fitted_library import (
    FittedBandLibrary,
    compute_min_band_count,
)
from workbench.methods.clones.noise.lanes import MATCH_RADIUS, PAIR_VARIANCE, compute_error_density
from workbench.methods.clones.overlaps.pair_scoring import find_matched_bands

MAX_SAMPLED_PAIRS, MAX_SAMPLED_CLONES = 600, 3000  # enough for smooth histograms
MAX_GEL_BINS = 400  # of the band-frequency histogram


def create_diagnostic_charts(
    scored: ScoredAssembly, fitted: FittedBandLibrary, repeats: BoolArray
) -> list[Chart]:
    return [
        *_plot_size_error(fitted),
        *_plot_missed_bands(scored, fitted),
        _plot_band_frequency(fitted, repeats),
        _plot_lane_sizes(fitted),
        *create_pair_charts(scored),
    ]


def _plot_size_error(fitted: FittedBandLibrary) -> list[Chart]:
    gel, pairs = fitted.model.gel, fitted.overlaps
    best = np.argsort(-pairs.log_ratio)[: min(MAX_SAMPLED_PAIRS, len(gel.library))]
    if not len(best):
        return []
    matches = [
        find_matched_bands(gel.lanes, int(pairs.first[n]), int(pairs.second[n])) for n in best
    ]
    bands = np.concatenate([match[:2] for match in matches], axis=1)
    first, second = gel.lanes.value[bands[:, gel.source[bands[0]] >= 0]]
    sd = float(np.median(gel.noise.axis.get_band_sd(first)))
    edges = np.linspace(-MATCH_RADIUS, MATCH_RADIUS, 18)
    steps = np.linspace(-1, 1, 101) * MATCH_RADIUS
    expected = compute_error_density(steps, PAIR_VARIANCE) * len(first) * (edges[1] - edges[0])
    series = (
        Series("matched bands", edges * sd, np.histogram(first - second, edges)[0], "bars"),
        Series("fitted error", steps * sd, expected),
    )
    caption = (
        f"One band, as read in two clones that overlap. A reading has an SD of {sd:.2g} gel units. "
        "The curve should follow the bars."
    )
    return [Chart("Size error", "Difference (gel units)", "Bands", series, caption)]


def _plot_missed_bands(scored: ScoredAssembly, fitted: FittedBandLibrary) -> list[Chart]:
    from scipy.stats import binom

    model, noise = fitted.model, fitted.model.noise
    clones_per_contig = max(MAX_SAMPLED_CLONES // max(len(scored.contigs), 1), 30)
    sample = [contig[:clones_per_contig] for contig in scored.contigs[: MAX_SAMPLED_CLONES // 30]]
    fits = [model.compute_consensus(contig).fits for contig in sample]
    confident, seen = (
        np.concatenate([[], *(fit[field] for fit in fits)])
        for field in ("confident", "confident_seen")
    )
    if not confident.any():
        return []
    missed = np.bincount((confident - seen)[confident > 0].astype(int))
    counts = np.arange(len(missed))
    expected = binom.pmf(counts[:, None], confident[confident > 0], 1 - noise.detection).sum(axis=1)
    series = (
        Series("clones", np.arange(len(missed) + 1) - 0.5, missed, "bars"),
        Series("fitted rate", counts, expected),
    )
    caption = (
        f"A lane lacks {1 - noise.detection:.1%} of its true bands, "
        f"and has {noise.false_band_rate:.2f} false ones for each true one. "
        "A long tail to the right points to poor lanes."
    )
    x_label = "Sure consensus bands that a clone lacks"
    return [Chart("Missed bands", x_label, "Clones", series, caption)]


def _plot_band_frequency(fitted: FittedBandLibrary, repeats: BoolArray) -> Chart:
    gel = fitted.model.gel
    library = gel.library
    channel_width = float(np.ptp(library.bands)) * 1.02
    value = library.bands + library.channels * channel_width
    edges = np.histogram_bin_edges(value, min(MAX_GEL_BINS, len(np.unique(value[:100_000]))))
    kinds: dict[str, RowSelector] = {
        "all bands": slice(None),
        "repeats": repeats,
        "vector": gel.is_vector,
    }
    series = tuple(
        Series(label, edges, np.histogram(value[selection], edges)[0] / len(library), "bars")
        for label, selection in kinds.items()
        if len(value[selection])
    )
    caption = "A match counts for less where bands are common. Vector bands are left out."
    x_label = "Band value" + " (channels end to end)" * (len(library.channel_names) > 1)
    return Chart("Band frequency", x_label, "Bands per clone", series, caption)


def _plot_lane_sizes(fitted: FittedBandLibrary) -> Chart:
    gel = fitted.model.gel
    step = gel.band_counts.max() // 80 + 1
    edges = np.arange(0, gel.band_counts.max() + step + 1, step) - 0.5
    series = (
        Series("clones", edges, np.histogram(gel.band_counts, edges)[0], "bars"),
        Series.create_marker_lines("failed below this", compute_min_band_count(gel)),
    )
    caption = "A second hump at twice the usual number is made of wells that hold two clones."
    return Chart("Bands in a lane", "Bands, without the vector's", "Clones", series, caption)
