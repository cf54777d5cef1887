"""Quality-control tables of a genetic map."""

import numpy as np

from workbench.compute.jobs import split_range
from workbench.core.array_types import AnyArray, FloatArray, IntArray
from workbench.core.charts import Columns
from workbench.core.datasets import to_text_array
from workbench.maps.model import NO_ROWS, UNPLACED, Map
from workbench.methods.markers.datasets import (
    CALL_LETTERS,
    INHERITANCE_LABELS,
    NOT_A,
    NOT_B,
    A,
    B,
    H,
    unpack_bits,
)
from workbench.methods.markers.likelihoods.population import LikelihoodPopulation
from workbench.methods.markers.ordering.marker_fits import compute_error_odds
from workbench.methods.markers.qc import individual_qc
from workbench.methods.markers.review.analysis import (
    GeneticMapContext,
    GroupAnalyses,
    GroupAnalysis,
)

CALL_LETTER_ARRAY = to_text_array([*CALL_LETTERS, *INHERITANCE_LABELS])
LIKELY_ERROR_LOD = 4.0  # R/qtl's default cutoff
MAX_LISTED_ERRORS = 20_000  # rows; bounds the table's size
MARKER_CHUNK_SIZE = 4_096  # bounds the temporary arrays


def build_errors_table(context: GeneticMapContext, map: Map, analyses: GroupAnalyses) -> Columns:
    """Return the calls with the highest error LODs."""
    parts: list[tuple[IntArray, IntArray, IntArray, IntArray, FloatArray]] = [
        (NO_ROWS, NO_ROWS, NO_ROWS, NO_ROWS, np.empty(0))
    ]
    for analysis in analyses.values():
        candidates = np.flatnonzero(analysis.layout.fits.errors > 0.2)
        candidates = candidates[
            np.argsort(-analysis.layout.fits.errors[candidates])[:MAX_LISTED_ERRORS]
        ]
        for start, stop in split_range(len(candidates), MARKER_CHUNK_SIZE):
            columns = candidates[start:stop]
            lods = context.compute_error_lods(analysis, columns)
            index, individual = np.nonzero(lods >= LIKELY_ERROR_LOD)
            calls = context.get_phased_calls(
                analysis.markers[columns], analysis.phase_flipped[columns]
            )
            corrected = analysis.corrected[analysis.loci[columns[index]], individual]
            markers = analysis.markers[columns[index]]
            parts.append(
                (markers, individual, calls[index, individual], corrected, lods[index, individual])
            )
    markers, individuals, calls, corrected, lods = (
        np.concatenate(column) for column in zip(*parts, strict=True)
    )
    worst = np.argsort(-lods, kind="stable")[:MAX_LISTED_ERRORS]
    return {
        "name": map.items[markers[worst]],
        "individual": context.data.individuals[individuals[worst]],
        "call": CALL_LETTER_ARRAY[calls[worst]],
        "corrected": CALL_LETTER_ARRAY[corrected[worst]],
        "error LOD": lods[worst],
    }


def build_individuals_table(
    context: GeneticMapContext, map: Map, analyses: GroupAnalyses
) -> Columns:
    """Crossovers and errors are NaN for excluded individuals."""
    data = context.data
    included = context.get_population(map).included
    excluded = context.get_exclusions(map)
    calls, crossovers, errors = np.zeros((3, len(included)))
    for start, stop in split_range(len(data), 16 * MARKER_CHUNK_SIZE):
        known = np.bitwise_or.reduce(data.genotype_bitplanes[start:stop], axis=1)
        calls += unpack_bits(known, len(included)).sum(0)
    for analysis in analyses.values():
        layout = analysis.layout
        crossovers += layout.crossovers
        errors += _count_errors(context, analysis)
    sample = individual_qc.sample_calls(data, np.flatnonzero(map.placements.group != UNPLACED))
    similarity = np.nan_to_num(individual_qc.compute_similarity(sample))
    return {
        "individual": data.individuals,
        "set aside": to_text_array([excluded.get(name, "") for name in data.individuals.tolist()]),
        "missing (%)": (100 * (1 - calls / len(data))).round(2),
        "crossovers": np.where(included, crossovers, np.nan),
        "errors (%)": np.where(included, 100 * errors / np.maximum(calls, 1), np.nan).round(2),
        "most like": np.where(similarity.max(1) > 0, data.individuals[similarity.argmax(1)], ""),
        "alike (%)": np.where(
            similarity.max(1) > 0, 100 * similarity.max(1).astype(float), np.nan
        ).round(1),
    }


def _count_errors(context: GeneticMapContext, analysis: GroupAnalysis) -> FloatArray:
    """Return each individual's expected number of wrong calls."""
    layout, population = analysis.layout, context.get_population()
    if isinstance(population, LikelihoodPopulation):
        odds = compute_error_odds(
            population.encode_calls(analysis.markers, analysis.phases),
            layout.genotypes[analysis.loci],
        )
        return (odds / (1 + odds)).sum(0)
    error_rate = layout.model.error_rate
    odds = 10 ** analysis.compute_error_lods().astype(float) * error_rate / (1 - error_rate)
    return (layout.totals * odds / (1 + odds)).sum((0, 1))


def build_families_table(context: GeneticMapContext, map: Map, analyses: GroupAnalyses) -> Columns:
    """A family that disagrees with the joint order has more errors and crossovers in that group."""
    data, included = context.data, context.get_population(map).included
    starts, rows = data.family_offsets[:-1], list[tuple[object, ...]]()
    sizes = np.add.reduceat(included.astype(int), starts)
    for key, analysis in analyses.items():
        calls = context.get_population().encode_calls(analysis.markers, analysis.phases)
        informative = np.add.reduceat(np.ptp(calls, axis=1) > 0.1, starts, axis=1, dtype=int)
        errors = np.add.reduceat(_count_errors(context, analysis), starts)
        crossovers = np.add.reduceat(analysis.layout.crossovers * included, starts)
        rows += zip(
            data.family_names,
            [map.groups[key].name] * len(starts),
            sizes,
            np.count_nonzero(informative, axis=0),
            (100 - 100 * errors / informative.sum(0).clip(1)).astype(float).round(2),
            (crossovers / sizes.clip(1)).round(2),
            strict=True,
        )
    headings = (
        "family",
        "group",
        "offspring",
        "segregating markers",
        "agreement (%)",
        "crossovers per offspring",
    )
    return {
        heading: to_text_array([str(row[index]) for row in rows])
        if index < 2
        else np.array([row[index] for row in rows])
        for index, heading in enumerate(headings)
    }


def build_bins_table(map: Map, analyses: GroupAnalyses) -> dict[str, AnyArray]:
    """The column `name` holds the marker that fits each bin best."""
    representatives: list[IntArray] = [NO_ROWS]
    groups: list[str] = []
    cm: list[FloatArray] = [np.empty(0)]
    sizes: list[IntArray] = [NO_ROWS]
    for key, analysis in analyses.items():
        by_fit = np.lexsort((-analysis.layout.fits.lod, analysis.loci))
        representatives.append(analysis.markers[by_fit[analysis.locus_offsets[:-1]]])
        groups += [map.groups[key].name] * len(analysis.cm)
        cm.append(analysis.cm)
        sizes.append(analysis.layout.locus_order.counts)
    best = np.concatenate(representatives)
    return {
        "name": map.items[best],
        "bin": map.placements.extra["bin"][best],
        "group": to_text_array(groups),
        "cM": np.concatenate(cm),
        "markers": np.concatenate(sizes),
    }


def collect_marker_errors(map: Map, analyses: GroupAnalyses) -> FloatArray:
    errors = np.full(len(map.items), np.nan)
    for analysis in analyses.values():
        errors[analysis.markers] = analysis.layout.fits.errors
    return errors


def build_tables(
    context: GeneticMapContext, map: Map, analyses: GroupAnalyses
) -> dict[str, Columns]:
    segregation, unplaced = context.get_population(map).segregation, map.rows(UNPLACED)
    present = [call for call in (A, H, B, NOT_A, NOT_B) if segregation.counts[:, call].any()]
    markers = {
        "name": map.items,
        "flaw": map.placements.flaw,
        "missing (%)": (100 * segregation.missing_fraction).round(2),
        **{CALL_LETTERS[call]: segregation.counts[:, call] for call in present},
        "distortion (-log10 p)": segregation.neg_log10_p.round(2),
        "wrong calls": collect_marker_errors(map, analyses).round(1),
    }
    has_families = len(context.data.family_names) > 1
    families = {"Families": build_families_table(context, map, analyses)} if has_families else {}
    return families | {
        "Marker checks": markers,
        "Markers set aside": {
            heading: values[unplaced] for heading, values in list(markers.items())[:-1]
        },
        "Likely genotyping errors": build_errors_table(context, map, analyses),
        "Bins": build_bins_table(map, analyses),
        "Individuals": build_individuals_table(context, map, analyses),
    }
