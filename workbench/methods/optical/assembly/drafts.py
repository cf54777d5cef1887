"""The first draft of an assembly with a reference."""

from collections.abc import Sequence

import numpy as np

from workbench.methods.optical.datasets import ReferenceMaps, get_circular_flags, get_numeric_ids
from workbench.methods.optical.variants.records import DUPLICATION, INVERTED, Variant


def insert_duplications(reference: ReferenceMaps, variants: Sequence[Variant]) -> ReferenceMaps:
    """Return `reference` with a second copy of each duplication that most molecules carry.

    The rounds cannot add one, since the molecules of both copies align to a single one.
    """
    contig_by_id = {name: index for index, name in enumerate(get_numeric_ids(reference).tolist())}
    site_lists = [reference.get_sites(index) for index in range(len(reference))]
    lengths = reference.lengths.copy()
    for variant in sorted(variants, key=lambda variant: -variant.first.bp):
        if variant.kind != DUPLICATION or not variant.allele_fraction > 0.5:
            continue
        contig, (start, end) = contig_by_id[variant.first.reference], variant.extent
        sites, is_inverted = site_lists[contig], variant.subtype == INVERTED
        source = sites[(sites >= start) & (sites < end)]
        copy = end - source[::-1] if is_inverted else source - start
        position = start if is_inverted and variant.first.arm < 0 else end
        before, after = np.split(sites, [np.searchsorted(sites, position)])
        site_lists[contig] = np.concatenate([before, position + copy, after + end - start])
        lengths[contig] += end - start
    return ReferenceMaps.from_sites(site_lists, lengths, circular=get_circular_flags(reference))
