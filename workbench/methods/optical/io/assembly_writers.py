"""Export an assembly as CMAP, XMAP, SMAP and tables."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import FloatArray, IntArray
from workbench.core.charts import Columns
from workbench.core.datasets import Dataset, to_text_array
from workbench.core.formatting import LN_10
from workbench.io.paths import get_stem
from workbench.maps.model import Map
from workbench.methods.optical.aligner.aligner import estimate_null_score
from workbench.methods.optical.curation.curated_assembly import CuratedAssembly
from workbench.methods.optical.datasets import (
    ReferenceMaps,
    SiteMaps,
    get_numeric_ids,
    to_reference,
)
from workbench.methods.optical.io import cmap, smap, xmap
from workbench.methods.optical.review.assembly.analyzer import build_sites_table
from workbench.methods.optical.variants.comparison import ReferenceComparison
from workbench.methods.optical.variants.records import drop_rejected


def _assign_numeric_ids(maps: SiteMaps) -> ReferenceMaps:
    """Give ctg7 the id 7 if such ids are unique; the names become titles for the key file."""
    contigs = to_reference(maps)
    numbers = [re.sub(r"^\D*0*", "", name) for name in contigs.names.tolist()]
    ids = to_text_array(
        numbers if len(set(numbers)) == len(numbers) else np.arange(1, len(numbers) + 1)
    )
    return contigs.replace(names=get_numeric_ids(contigs.replace(names=ids)), titles=contigs.names)


def _estimate_neg_log10_p(scores: FloatArray, targets: SiteMaps) -> FloatArray:
    """Return -log10 of the upper bound on p that a likelihood ratio implies."""
    return (scores - estimate_null_score(len(targets.positions))).clip(0) / LN_10


def write_cmap(path: Path, map: Map, datasets: Sequence[Dataset], job: Job) -> None:
    cmap.write_cmap(path, _assign_numeric_ids(CuratedAssembly(map, datasets).get_contigs(map, job)))


def write_xmap(path: Path, map: Map, datasets: Sequence[Dataset], job: Job) -> None:
    pileup = CuratedAssembly(map, datasets).build_pileup(map, job)
    alignments = pileup.alignments.select_rows(
        np.lexsort((pileup.alignments.target_start, pileup.alignments.target))
    )
    contigs = _assign_numeric_ids(pileup.contigs)
    xmap.write_xmap(
        path,
        alignments,
        pileup.molecules,
        contigs,
        _estimate_neg_log10_p(alignments.score, contigs),
    )


def _write_comparison(path: Path, comparison: ReferenceComparison) -> IntArray:
    alignments, reference = comparison.alignments, comparison.reference
    contigs = _assign_numeric_ids(comparison.contigs)
    return xmap.write_xmap(
        path, alignments, contigs, reference, _estimate_neg_log10_p(alignments.score, reference)
    )


def write_contig_xmap(path: Path, map: Map, datasets: Sequence[Dataset], job: Job) -> None:
    _write_comparison(path, CuratedAssembly(map, datasets).get_variants(map, job).comparison)


def write_smap(path: Path, map: Map, datasets: Sequence[Dataset], job: Job) -> None:
    """Omit rejected variants, since SMAP has no field for the curator's decision."""
    comparison, variants = CuratedAssembly(map, datasets).get_variants(map, job)
    xmap_path = path.with_name(f"{get_stem(path)}_smap.xmap")
    contigs = _assign_numeric_ids(comparison.contigs)
    entries = np.searchsorted(
        _write_comparison(xmap_path, comparison), np.arange(len(comparison.alignments))
    )
    kept = [variant for variant in drop_rejected(variants, map) if variant.contig]
    ids = dict(zip(contigs.titles.tolist(), contigs.names.tolist(), strict=True))
    smap.write_smap(path, kept, ids, xmap_path, entries + 1)


def compute_site_columns(map: Map, datasets: Sequence[Dataset], job: Job) -> Columns:
    return build_sites_table(CuratedAssembly(map, datasets).get_contigs(map, job))


WRITE_FUNCTIONS = {
    "cmap": write_cmap,
    "xmap": write_xmap,
    "contig-xmap": write_contig_xmap,
    "smap": write_smap,
}
