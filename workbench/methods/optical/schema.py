"""The stored form and validation of optical datasets and maps."""

from collections.abc import Sequence

import numpy as np

from workbench.core.array_types import IntArray
from workbench.core.arrays import compute_offsets
from workbench.core.datasets import Dataset
from workbench.maps.model import Map
from workbench.methods.optical.aligner.results import Alignments, SitePairs
from workbench.methods.optical.alignment.result import AlignmentResult
from workbench.methods.optical.assembly.contigs import ConsensusContigs
from workbench.methods.optical.assembly.result import OpticalAssemblyResult, RoundMetrics
from workbench.methods.optical.datasets import (
    MAX_MAP_BP,
    Molecules,
    ReferenceMaps,
    RegionTrack,
    SiteMaps,
    split_site_maps,
)
from workbench.methods.optical.noise.model import OpticalNoiseModel
from workbench.methods.optical.preprocessing.filters import filter_labels
from workbench.methods.optical.settings import (
    AlignSettings,
    OpticalAssemblySettings,
    OpticalInputSettings,
)
from workbench.methods.optical.significance.samples import (
    AlignmentTrial,
    CoverageForecast,
    NullSample,
)
from workbench.methods.optical.variants.records import (
    ImportedVariants,
)
from workbench.methods.optical.variants.storage import VARIANTS_CODEC
from workbench.plugins.schema import DATASET_SCHEMA, MethodSchema
from workbench.serialization.schema import RecordSchema, Schema
from workbench.serialization.shapes import (
    MAX_MAGNITUDE,
    are_finite,
    are_indices,
    is_ascending,
    require_all,
)

_SITE_MAPS = RecordSchema(
    "optical.site_maps",
    SiteMaps,
    "enzyme",
    base=DATASET_SCHEMA,
    offsets="offsets[items] < sites",
    positions="finite[sites]",
    lengths="finite[items]",
)
_REFERENCES = RecordSchema(
    "optical.references",
    ReferenceMaps,
    base=_SITE_MAPS,
    titles="text[items]?",
    circular="bool[items]?",
    spread="number[sites]?",
    coverage="number[sites]?",
    occurrence="number[sites]?",
    gaps="int[gaps,3]",
)
_DATASET_RECORDS = (
    _REFERENCES,
    RecordSchema(
        "optical.molecules",
        Molecules,
        base=_SITE_MAPS,
        snr="number[items]?",
        intensity="number[items]?",
        label_snr="number[sites]?",
        label_intensity="number[sites]?",
    ),
    RecordSchema(
        "optical.variants", ImportedVariants, base=DATASET_SCHEMA, variants=VARIANTS_CODEC
    ),
    RecordSchema(
        "optical.regions",
        RegionTrack,
        base=DATASET_SCHEMA,
        sequences="text[items]",
        starts="finite[items]",
        ends="finite[items]",
        labels="text[items]",
    ),
)
_INPUT_SETTINGS = RecordSchema(
    "optical.input_settings",
    OpticalInputSettings,
    "least_kb",
    "least_labels",
    "least_snr",
    "least_label_snr",
    "specificity",
    "circular",
)
_SHARED_MODEL_RECORDS = (
    RecordSchema(
        "optical.noise",
        OpticalNoiseModel,
        "spacing_kb",
        "detected",
        "false_per_100kb",
        "floor_sd",
        "sizing_sd",
        "relative_sd",
        "scale",
        "stretch_sd",
        "resolution_kb",
        "sharpness",
        "outlier_rate",
    ),
    RecordSchema(
        "optical.alignments",
        Alignments,
        "pairs",
        query="int[alignments] < molecules",
        target="int[alignments] < targets",
        strand="int[alignments]",
        score="finite[alignments]",
        stretch="finite[alignments]",
        piece="int[alignments] < alignments",
        is_secondary="bool[alignments]",
        uniqueness="float[alignments]",
        query_start="finite[alignments]",
        query_end="finite[alignments]",
        target_start="finite[alignments]",
        target_end="finite[alignments]",
        matched="int[alignments]",
    ),
    RecordSchema(
        "optical.site_pairs",
        SitePairs,
        query_site="int[pairs]",
        query_sites="int[pairs]",
        target_site="int[pairs]",
        target_sites="int[pairs]",
        outlier="bool[pairs]",
    ),
)
_ALIGNMENT_RECORDS = (
    RecordSchema(
        "optical.alignment_model",
        AlignmentResult,
        "settings",
        "molecule_sets",
        "noise",
        "alignments",
        "null",
        "trial",
        "forecast",
        neg_log10_p="finite[alignments]",
        self_scores="finite[molecules]?",
        variants=VARIANTS_CODEC,
    ),
    RecordSchema(
        "optical.alignment_settings",
        AlignSettings,
        "score",
        "ends",
        "search",
        "significance",
        "least_score",
        "least_fragments",
        "ploidy",
        "detected",
        "false_per_100kb",
        "sizing_sd",
        "scale",
        "stretch_sd",
        "resolution_kb",
        base=_INPUT_SETTINGS,
    ),
    RecordSchema(
        "optical.null_sample",
        NullSample,
        query="int[samples]",
        fragments="int[samples]",
        kb="finite[samples]",
        scores="float[samples,6]",
    ),
    RecordSchema(
        "optical.simulated_alignments",
        AlignmentTrial,
        self_score="finite[trials]",
        score="float[trials]",
        matched="number[trials]",
        fragments="number[trials]",
        kb="number[trials]",
    ),
    RecordSchema(
        "optical.coverage_forecast",
        CoverageForecast,
        target="int[steps] < targets",
        middle="finite[steps]",
        self_score="float[steps]",
    ),
)
_ASSEMBLY_RECORDS = (
    RecordSchema(
        "optical.assembly_model",
        OpticalAssemblyResult,
        "settings",
        "molecule_sets",
        "noise",
        "contigs",
        "alignments",
        "rounds",
        margins="finite[molecules]",
        ambiguous="int[ambiguous] < molecules",
        variants=VARIANTS_CODEC,
    ),
    RecordSchema(
        "optical.assembly_settings",
        OpticalAssemblySettings,
        "least_variant_kb",
        "least_molecules",
        "end_depth",
        "join_score",
        "most_rounds",
        base=_INPUT_SETTINGS,
    ),
    RecordSchema(
        "optical.contigs",
        ConsensusContigs,
        base=_REFERENCES,
        circular="bool[items]",
        spread="finite[sites]",
        coverage="finite[sites]",
        occurrence="finite[sites]",
        joins="float[sites]",
        passes="number[sites]",
    ),
    RecordSchema(
        "optical.round_statistics",
        RoundMetrics,
        "round",
        "aligned",
        "retained",
        "contigs",
        "total_mb",
        "n50_mb",
        "covered_mb",
        "gaps",
        "unaligned_share",
    ),
)
SCHEMA = Schema(*_DATASET_RECORDS, *_SHARED_MODEL_RECORDS, *_ALIGNMENT_RECORDS, *_ASSEMBLY_RECORDS)


def get_optical_model(map: Map) -> AlignmentResult | OpticalAssemblyResult:
    if isinstance(map.model, OpticalAssemblyResult):
        return map.model
    return map.get_model(AlignmentResult)


def validate_dataset(dataset: Dataset) -> None:
    SCHEMA.validate_shapes(dataset)
    if not isinstance(dataset, SiteMaps):
        return
    positions, lengths = dataset.positions, dataset.lengths
    require_all((lengths >= 0) & (lengths <= MAX_MAP_BP), "lengths")
    has_sites = dataset.site_counts > 0
    first, last = dataset.offsets[:-1][has_sites], dataset.offsets[1:][has_sites] - 1
    in_range = (positions[first] >= 0) & (positions[last] <= lengths[has_sites] + 1)
    require_all(in_range.all() and is_ascending(positions, dataset.offsets), "positions")
    if isinstance(dataset, ReferenceMaps):
        require_all(are_indices(dataset.gaps[:, 0], len(dataset)), "gaps")


def validate_map(map: Map, datasets: Sequence[Dataset]) -> None:
    if map.model is None:
        require_all([type(dataset) for dataset in datasets] == [ImportedVariants], "model")
        return
    model = get_optical_model(map)
    molecule_sets, references = split_site_maps(datasets, model.molecule_sets)
    query_counts = _count_sites([filter_labels(maps, model.settings) for maps in molecule_sets])
    require_all(len(query_counts) == len(map.items), "items")
    if isinstance(model, OpticalAssemblyResult):
        validate_dataset(model.contigs)
        target_counts = model.contigs.site_counts
        require_all(target_counts > 0, "contigs")
    else:
        target_counts = _count_sites(references)
        require_all(sorted(map.groups) == list(range(len(target_counts))), "groups")
    SCHEMA.validate_shapes(model, molecules=len(query_counts), targets=len(target_counts))
    _validate_noise(model.noise)
    for variant in model.variants or ():
        molecules = np.append(variant.supporting, variant.opposing)
        require_all(are_indices(molecules, len(query_counts)), "variants")
    _validate_alignments(model.alignments, query_counts, target_counts)
    queries = model.alignments.query
    secondary_items = queries[np.diff(queries, prepend=-1) == 0]
    items = np.append(np.arange(len(query_counts)), secondary_items)
    require_all(np.array_equal(map.placements.item, items), "item")
    if isinstance(model, OpticalAssemblyResult):
        _validate_site_order(model.alignments)
    elif model.null is not None:
        _validate_null_sample(model.null, len(query_counts))


def _count_sites(datasets: Sequence[SiteMaps]) -> IntArray:
    return np.concatenate([dataset.site_counts for dataset in datasets])


def _validate_noise(noise: OpticalNoiseModel) -> None:
    """The bounds are far outside the range of any fit or setting."""
    bounds = [
        (1e-6, noise.spacing_kb, MAX_MAGNITUDE),
        (0.01, noise.detected, 0.9999),
        (1e-6, noise.false_per_100kb, MAX_MAGNITUDE),
        (0.01, noise.floor_sd, MAX_MAGNITUDE),
        (0, noise.sizing_sd, MAX_MAGNITUDE),
        (0, noise.relative_sd, MAX_MAGNITUDE),
        (1e-3, noise.scale, 1e3),
        (1e-6, noise.stretch_sd, MAX_MAGNITUDE),
        (1e-6, noise.resolution_kb, MAX_MAGNITUDE),
        (0.5, noise.sharpness, 100),
        (1e-6, noise.outlier_rate, 0.5),
    ]
    require_all([low <= value <= high for low, value, high in bounds], "noise")


def _validate_null_sample(sample: NullSample, molecule_count: int) -> None:
    require_all(are_indices(sample.query + 1, molecule_count + 1), "null sample")
    require_all(len(sample.kb) and (sample.kb > 0) & (sample.fragments > 0), "null sample")
    require_all(are_finite(sample.scores[sample.scores != -np.inf]), "null sample")


def _validate_alignments(
    alignments: Alignments, query_counts: IntArray, target_counts: IntArray
) -> None:
    pairs, pair_counts = alignments.pairs, alignments.matched
    require_all(is_ascending(alignments.query), "query")
    require_all(np.abs(alignments.strand) == 1, "strand")
    require_all((pair_counts > 0).all() and pair_counts.sum() == len(pairs.query_site), "pairs")
    if not len(pairs.query_site):
        return
    for sites, merged_counts, site_counts in (
        (pairs.query_site, pairs.query_sites, query_counts[alignments.query]),
        (pairs.target_site, pairs.target_sites, target_counts[alignments.target]),
    ):
        require_all(are_indices(sites, site_counts.max()) and merged_counts.min() > 0, "pairs")
        ends = np.maximum.reduceat(sites + merged_counts, compute_offsets(pair_counts)[:-1])
        require_all(ends <= site_counts, "pairs")


def _validate_site_order(alignments: Alignments) -> None:
    """An imported alignment may match sites out of order, but those of an assembly may not."""
    sites = alignments.pairs.query_site.astype(int)
    merged_counts = alignments.pairs.query_sites.astype(int)
    strand = alignments.strand.repeat(alignments.matched)[1:]
    ordered = np.diff(sites) * strand >= np.where(strand > 0, merged_counts[:-1], merged_counts[1:])
    require_all(np.delete(ordered, compute_offsets(alignments.matched)[1:-1] - 1), "pairs")
    require_all(alignments.stretch > 0, "stretch")


def get_schema() -> MethodSchema:
    model_types = AlignmentResult, OpticalAssemblyResult
    return MethodSchema(SCHEMA, model_types, validate_dataset, validate_map)
