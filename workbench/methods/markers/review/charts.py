"""Quality-control charts of a genetic map."""

import math
from collections.abc import Iterator

import numpy as np

from workbench.core.array_types import FloatArray, IntArray
from workbench.core.arrays import compute_prefix_sums
from workbench.core.charts import Chart, Series
from workbench.maps.model import NO_ROWS, Map
from workbench.methods.markers.genetics.crosses import OUTBRED
from workbench.methods.markers.genetics.linkage import count_called_individuals
from workbench.methods.markers.genetics.population import Population
from workbench.methods.markers.review.analysis import GeneticMapContext, GroupAnalyses
from workbench.methods.markers.review.tables import build_individuals_table, collect_marker_errors
from workbench.methods.markers.schema import PARENT_COLUMNS


def build_charts(context: GeneticMapContext, map: Map, analyses: GroupAnalyses) -> list[Chart]:
    population = context.get_population(map)
    individuals = build_individuals_table(context, map, analyses)
    included = population.included
    return [
        *_iter_comparison_charts(context, map),
        _build_errors_chart(context, population, collect_marker_errors(map, analyses)),
        _build_distortion_chart(map, population, analyses),
        _build_histogram(
            "Missing calls by marker",
            "Missing calls (%)",
            "Markers",
            100 * population.segregation.missing_fraction,
            "A marker with few calls has a wide interval, or cannot be placed at all.",
        ),
        _build_histogram(
            "Missing calls by individual",
            "Missing calls (%)",
            "Individuals",
            individuals["missing (%)"],
            "Individuals far to the right had poor samples.",
        ),
        _build_histogram(
            "Crossovers by individual",
            "Crossovers",
            "Individuals in use",
            individuals["crossovers"][included],
            "A mixed or mislabelled sample shows far more crossovers than the others.",
        ),
        _build_histogram(
            "Likeness of individuals",
            "Calls shared with the most similar individual (%)",
            "Individuals",
            individuals["alike (%)"],
            "Individuals near 100% are duplicates, and would count the same crossovers twice.",
        ),
    ]


def _iter_comparison_charts(context: GeneticMapContext, map: Map) -> Iterator[Chart]:
    """Yield charts with all linkage groups side by side."""
    data, placements, members = context.data, map.placements, list(map.get_rows_by_group().values())
    if context.cross.kind == OUTBRED and members:
        spans = [placements.start[rows] for rows in members]
        curves = {column.removesuffix("_cM"): placements.extra[column] for column in PARENT_COLUMNS}
        caption = "Where one curve is steeper, that parent has more crossovers."
        yield _build_side_by_side_chart(
            ("Female and male maps", "Sex-averaged cM, the groups end to end", "cM"),
            members,
            spans,
            curves,
            caption,
        )
    if len(data.bp) and members:
        spans = [
            data.get_positions_on(data.find_majority_chromosome(rows), rows) / 1e6
            for rows in members
        ]
        if any(np.isfinite(values).any() for values in spans):
            caption = "Where map and sequence agree, each group's dots form one rising curve."
            yield _build_side_by_side_chart(
                ("Genetic against physical position", "Mb, the chromosomes end to end", "cM"),
                members,
                spans,
                {"marker": placements.start},
                caption,
            )


def _build_side_by_side_chart(
    labels: tuple[str, str, str],
    members: list[IntArray],
    spans: list[FloatArray],
    curves: dict[str, FloatArray],
    caption: str,
) -> Chart:
    offsets = compute_prefix_sums([1.05 * np.nanmax(values, initial=0) for values in spans])
    x = np.concatenate([values + offset for values, offset in zip(spans, offsets, strict=False)])
    markers = np.concatenate(members)
    series = [
        Series(name, x, values[markers], "points", markers) for name, values in curves.items()
    ]
    return Chart(
        *labels, (*series, Series.create_marker_lines("next linkage group", offsets[1:-1])), caption
    )


def _build_histogram(
    title: str, x_label: str, y_label: str, values: FloatArray, caption: str
) -> Chart:
    rounded = np.round(values[np.isfinite(values)]).astype(int)
    low = rounded.min() if len(rounded) else 0
    counts = np.bincount(rounded - low, minlength=1)
    series = Series("", low - 0.5 + np.arange(len(counts) + 1), counts, "bars")
    return Chart(title, x_label, y_label, (series,), caption)


def _build_errors_chart(
    context: GeneticMapContext, population: Population, errors: FloatArray
) -> Chart:
    from scipy.stats import binom

    placed = np.isfinite(errors)
    observed = np.bincount(np.round(errors[placed]).astype(int), minlength=4)
    call_counts, marker_counts = np.unique(
        count_called_individuals(population.alleles[placed]), return_counts=True
    )
    counts = np.arange(len(observed))
    expected = binom.pmf(counts[:, None], call_counts, context.model.error_rate) @ marker_counts
    series = (
        Series("observed", np.arange(len(observed) + 1) - 0.5, observed, "bars"),
        Series(
            f"expected at an error rate of {context.model.error_rate:.2%}",
            counts,
            np.where(expected >= 0.1, expected, np.nan),
        ),
    )
    caption = "Markers beyond the reach of the curve are noisier than the rest, or misplaced."
    return Chart("Wrong calls by marker", "Wrong calls", "Markers", series, caption, log_y=True)


def _build_distortion_chart(map: Map, population: Population, analyses: GroupAnalyses) -> Chart:
    lengths = [analysis.cm[-1] + 10 for analysis in analyses.values()]
    offsets, neg_log10_p = compute_prefix_sums(lengths), population.segregation.neg_log10_p
    markers = np.concatenate([NO_ROWS, *(analysis.markers for analysis in analyses.values())])
    x = np.repeat(offsets[:-1], [len(analysis.markers) for analysis in analyses.values()])
    bin_count = sum(len(analysis.cm) for analysis in analyses.values())
    limit = math.log10(20 * max(bin_count, 1))
    series = (
        Series(
            "marker", x + map.placements.start[markers], neg_log10_p[markers], "points", markers
        ),
        Series("5% chance anywhere in the map", offsets[[0, -1]], np.full(2, limit), "dashed"),
        Series.create_marker_lines("next linkage group", offsets[1:-1] - 5),
    )
    caption = (
        "A broad peak is selection on that region. A marker high above its neighbours is "
        "called wrongly."
    )
    x_label = "The linkage groups, end to end (cM)"
    return Chart("Segregation distortion", x_label, "-log10 p", series, caption)
