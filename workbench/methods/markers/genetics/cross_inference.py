"""Infer the cross type from genotypes, and check a stated type against the calls."""

import numpy as np

from workbench.core.array_types import IntArray
from workbench.core.errors import WorkbenchError
from workbench.methods.markers.datasets import NOT_A, NOT_B, A, B, Genotypes, H, count_calls
from workbench.methods.markers.genetics.crosses import CROSS_TYPES, OUTBRED, Cross

# Below this, an inbred line's heterozygous calls count as missing.
MIN_RESIDUAL_HETEROZYGOSITY = 0.005
F2_HETEROZYGOSITY_RANGE = (0.38, 0.62)  # around the expected 0.5
MAX_STRAY_FRACTION = 0.02  # of the calls may be of a class that the cross cannot produce
MAX_DONOR_FRACTION = 0.04  # the same in a backcross, which may include the donor parent
MIN_INFORMATIVE_CALLS = 30  # per marker; with fewer, its ratio is too uncertain
CONFIDENT_DEPTH = 10  # reads with which a heterozygote almost always shows both alleles
MARKER_SAMPLE_SIZE = 5_000  # bounds the time on large files
BOTH_HOMOZYGOTES_MESSAGE = (
    "most markers have both homozygotes. It may be an F2 or inbred lines; or, if heterozygotes "
    "were undercalled at low read depth, use a VCF file with the AD field"
)


def infer_cross(data: Genotypes, kind: str | None, guess: bool = False) -> Cross:
    """Use `kind`, else the file's cross, else the calls. With `guess`, the default is "dh"."""
    sample = slice(None, None, len(data) // MARKER_SAMPLE_SIZE + 1)
    counts = count_calls(data.genotype_bitplanes[sample])
    if data.allele_depths is not None:
        counts[:, [A, H, B]] = _estimate_genotype_counts(data.allele_depths[sample])
    genotype_counts = counts.T[[A, H, B]]
    # Segregating markers only.
    hom_a, het, hom_b = genotype_counts[:, genotype_counts.max(0) <= 0.95 * genotype_counts.sum(0)]
    if OUTBRED in (kind, data.cross) or _is_outbred(hom_a, het, hom_b):
        if kind not in (None, OUTBRED):
            _reject_cross(data, kind or "", "its parents are heterozygous; use --cross outbred")
        if (
            het.sum() < MAX_STRAY_FRACTION * (hom_a + hom_b).sum()
            and data.inheritance_calls is None
        ):
            _reject_cross(data, OUTBRED, "it has almost no heterozygous calls")
        return Cross(OUTBRED)
    call_count = np.maximum(hom_a + het + hom_b, 1)
    codominant = het > 0
    heterozygosity = float(het.sum() / max(call_count.sum(), 1))
    f2_heterozygosity = float(het[codominant].sum() / max(call_count[codominant].sum(), 1))
    one_sided = np.minimum(hom_a, hom_b).sum() <= MAX_DONOR_FRACTION * call_count.sum()
    dominant = counts[:, [NOT_A, NOT_B]].sum() > MAX_STRAY_FRACTION * call_count.sum()
    inferred = ""
    if dominant or (
        heterozygosity > F2_HETEROZYGOSITY_RANGE[0]
        and f2_heterozygosity < F2_HETEROZYGOSITY_RANGE[1]
    ):
        inferred = "bc" if one_sided and not dominant else "f2"
    kind = kind or data.cross or inferred or ("dh" if guess else "")
    if not kind:
        raise WorkbenchError(
            f"{data.name} does not state its cross type, which map distances depend on. "
            f"Set --cross to one of: {', '.join(CROSS_TYPES)}."
        )
    if kind == "dh" and inferred == "bc":
        return Cross("bc")
    # A backcross whose two genotypes are coded A and B.
    if kind == "bc" and heterozygosity < MAX_STRAY_FRACTION:
        return Cross("dh")
    if kind == "bc" and np.mean(np.minimum(hom_a, hom_b) > MAX_DONOR_FRACTION * call_count) > 0.5:
        _reject_cross(data, kind, BOTH_HOMOZYGOTES_MESSAGE)
    if inferred and kind != inferred and not (inferred == "f2" and kind.startswith("ril")):
        _reject_cross(data, kind, f"its calls match {_format_cross_name(inferred)} population")
    if kind == "f2" and heterozygosity < MAX_STRAY_FRACTION and not dominant:
        _reject_cross(data, kind, "it has almost no heterozygous calls")
    residual = (
        min(heterozygosity, 0.5)
        if kind.startswith("ril") and heterozygosity >= MIN_RESIDUAL_HETEROZYGOSITY
        else 0.0
    )
    return Cross(kind, 0.5 if kind == "f2" else residual)


def _reject_cross(data: Genotypes, kind: str, cause: str) -> None:
    raise WorkbenchError(f"{data.name} cannot be {_format_cross_name(kind)} population: {cause}.")


def _format_cross_name(kind: str) -> str:
    return f"{'an' if kind in ('f2', OUTBRED) else 'a'} {CROSS_TYPES[kind]}"


def _estimate_genotype_counts(depths: IntArray) -> IntArray:
    """Return counts [marker, genotype] that do not depend on the depth, unlike those of calls.

    Two reads of a heterozygote differ half of the time. Calls with many reads count as called.
    """
    first, second = depths.astype(np.float32).transpose(2, 0, 1)
    total = first + second
    het = 4 * first * second / np.maximum(total * (total - 1), 1)
    het = np.where(total >= CONFIDENT_DEPTH, np.minimum(first, second) > total / 10, het)
    fraction = np.where(
        total >= CONFIDENT_DEPTH, np.where(het, 0.5, second > first), second / total.clip(1)
    )
    call_counts = np.count_nonzero(total, axis=1)
    heterozygosity = (het.sum(1) / np.count_nonzero(total > 1, axis=1).clip(1)).clip(0, 1)
    hom_b = (fraction.sum(1) / call_counts.clip(1) - heterozygosity / 2).clip(0, 1 - heterozygosity)
    frequencies = np.column_stack([1 - heterozygosity - hom_b, heterozygosity, hom_b])
    return np.round(frequencies * call_counts[:, None]).astype(int)


def _is_outbred(hom_a: IntArray, het: IntArray, hom_b: IntArray) -> bool:
    """Detect mixed segregation: 1:1 where one parent is heterozygous, 1:2:1 where both are."""
    call_count, minor_count = hom_a + het + hom_b, np.minimum(hom_a, hom_b)
    balanced = (het > F2_HETEROZYGOSITY_RANGE[0] * call_count) & (
        call_count >= MIN_INFORMATIVE_CALLS
    )
    one_parent = np.count_nonzero(balanced & (minor_count <= MAX_STRAY_FRACTION * call_count))
    both_parents = np.count_nonzero(balanced & (minor_count > 0.15 * call_count))
    return bool(one_parent > len(call_count) / 4 and both_parents > len(call_count) / 20)
