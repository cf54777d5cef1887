"""The map of an SMAP that is imported without its alignments."""

import numpy as np

from workbench.core.datasets import to_text_array
from workbench.maps.model import Group, Map, Placements
from workbench.methods.optical.variants.records import ImportedVariants, measure_reference_extents


def create_variant_list_map(dataset: ImportedVariants) -> Map:
    """Return a map without a model, in which each consensus map spans the variants that it shows.

    A consensus map with variants on several contigs of the reference lies on that of its first.
    """
    lengths = measure_reference_extents(dataset.variants)
    group_by_id = {name: group for group, name in enumerate(lengths)}
    ranges: dict[str, tuple[int, float, float]] = {}
    for variant in dataset.variants:
        group, (start, end) = group_by_id[variant.first.reference], variant.extent
        known_group, low, high = ranges.setdefault(variant.contig, (group, start, end))
        if known_group == group:
            ranges[variant.contig] = group, min(low, start), max(high, end)
    groups, starts, ends = np.reshape(list(ranges.values()), (-1, 3)).T
    return Map(
        name=dataset.name,
        method="optical",
        datasets=(dataset.id,),
        items=to_text_array(list(ranges)),
        placements=Placements.from_columns(
            len(ranges), item=np.arange(len(ranges)), group=groups, start=starts, end=ends + 1
        ),
        groups={
            group: Group(name, lengths[name], fixed=True) for name, group in group_by_id.items()
        },
        unit="bp",
        kb_per_unit=0.001,
    )
