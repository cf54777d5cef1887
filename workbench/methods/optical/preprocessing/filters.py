"""Quality filters for molecules and their labels."""

import numpy as np

from workbench.core.array_types import BoolArray, TextArray
from workbench.core.datasets import to_text_array
from workbench.methods.optical.datasets import Molecules, SiteMaps, to_molecules
from workbench.methods.optical.settings import MoleculeFilter

MIN_DUPLICATE_SITES = 3  # molecules with fewer sites may be identical by chance
DUPLICATE = "duplicate"
REJECTION_REASONS = to_text_array(["", "short", "few labels", "faint", DUPLICATE])


def filter_labels(maps: SiteMaps, limits: MoleculeFilter) -> SiteMaps:
    snr = to_molecules(maps).label_snr
    if not limits.least_label_snr or not snr.any():
        return maps
    return maps.select_sites(snr >= limits.least_label_snr)


def find_rejection_reasons(maps: SiteMaps, limits: MoleculeFilter) -> TextArray:
    """Return why each map is rejected, or "". Apply `filter_labels` to `maps` first."""
    snr = to_molecules(maps).snr
    failures = [
        maps.lengths < limits.least_kb * 1000,
        maps.site_counts < limits.least_labels,
        snr < limits.least_snr if snr.any() else np.zeros(len(maps), bool),
        _find_duplicates(maps),
    ]
    return REJECTION_REASONS[np.select(failures, [1, 2, 3, 4])]


def _find_duplicates(maps: SiteMaps) -> BoolArray:
    """Return a mask of repeated records, which would otherwise count as independent evidence."""
    is_duplicate = np.zeros(len(maps), bool)
    if isinstance(maps, Molecules):
        checksum = np.bincount(maps.map_indices, np.sqrt(maps.positions), len(maps))
        order = np.lexsort((checksum, maps.lengths))
        is_duplicate[order[1:]] = (np.diff(checksum[order]) == 0) & (
            np.diff(maps.lengths[order]) == 0
        )
    return is_duplicate & (maps.site_counts >= MIN_DUPLICATE_SITES)
