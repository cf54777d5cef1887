"""Export the variants of any kind of optical map."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.charts import Columns
from workbench.core.datasets import Dataset
from workbench.io.paths import get_stem
from workbench.maps.model import Map
from workbench.methods.optical.alignment.result import AlignmentResult
from workbench.methods.optical.datasets import (
    RegionTrack,
    SiteMaps,
    get_numeric_ids,
    split_site_maps,
)
from workbench.methods.optical.io import smap, vcf, xmap
from workbench.methods.optical.preprocessing.inputs import combine_molecules, combine_references
from workbench.methods.optical.review.variants.report import build_variants_table
from workbench.methods.optical.variants.comparison import ReferenceComparison
from workbench.methods.optical.variants.records import ImportedVariants, Variant, drop_rejected
from workbench.methods.optical.variants.triage import (
    SequenceNames,
    build_triage_columns,
    number_duplicates,
)


def _get_variants(
    map: Map, datasets: Sequence[Dataset], job: Job
) -> tuple[Sequence[Variant], SiteMaps | None]:
    """Return the map's variants and its reference."""
    if isinstance(datasets[0], ImportedVariants):
        return datasets[0].variants, None
    if isinstance(result := map.model, AlignmentResult):
        references = split_site_maps(datasets, result.molecule_sets)[1]
        return result.variants or (), combine_references(references, result.settings)
    from workbench.methods.optical.curation.curated_assembly import CuratedAssembly

    comparison, variants = CuratedAssembly(map, datasets).get_variants(map, job)
    return variants, comparison.reference


def write_vcf(path: Path, map: Map, datasets: Sequence[Dataset], job: Job) -> None:
    variants, reference = _get_variants(map, datasets, job)
    vcf.write_vcf(path, variants, map, reference)


def compute_variant_columns(map: Map, datasets: Sequence[Dataset], job: Job) -> Columns:
    variants, reference = _get_variants(map, datasets, job)
    tracks = [dataset for dataset in datasets if isinstance(dataset, RegionTrack)]
    controls = [dataset for dataset in datasets[1:] if isinstance(dataset, ImportedVariants)]
    titles, names = number_duplicates([entry.name for entry in controls]), SequenceNames(reference)
    samples = {title: entry.variants for title, entry in zip(titles, controls, strict=True)}
    region_columns, sample_columns = build_triage_columns(variants, tracks, samples, names)
    return {**build_variants_table(variants, map, names), **region_columns, **sample_columns}


def write_called_smap(path: Path, map: Map, datasets: Sequence[Dataset], _: Job) -> None:
    """Each variant's query is the supporting map or molecule with the most matched sites."""
    result = map.get_model(AlignmentResult)
    molecule_sets, references = split_site_maps(datasets, result.molecule_sets)
    queries = combine_molecules(molecule_sets, result.settings, map.items)
    reference = combine_references(references, result.settings)
    variants, alignments = drop_rejected(result.variants or (), map), result.alignments
    is_piece = ~alignments.is_secondary
    matched_counts = np.bincount(alignments.query, alignments.matched * is_piece, len(queries))
    owners = [
        int(entry.supporting[matched_counts[entry.supporting].argmax()]) for entry in variants
    ]
    rows = np.flatnonzero(is_piece & np.isin(alignments.query, owners))
    comparison = ReferenceComparison(alignments.select_rows(rows), queries, reference)
    xmap_path = path.with_name(f"{get_stem(path)}_smap.xmap")
    alignment_by_entry = xmap.write_xmap(
        xmap_path, comparison.alignments, queries, reference, result.neg_log10_p[rows]
    )
    smap.write_smap(
        path,
        [comparison.locate_variant(*pair) for pair in zip(variants, owners, strict=True)],
        dict(zip(queries.names.tolist(), get_numeric_ids(queries).tolist(), strict=True)),
        xmap_path,
        np.searchsorted(alignment_by_entry, np.arange(len(rows))) + 1,
    )


WRITE_FUNCTIONS = {"vcf": write_vcf, "smap": write_called_smap}
