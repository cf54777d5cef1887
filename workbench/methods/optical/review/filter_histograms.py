"""Histograms of the values that the molecule filter limits."""

from collections.abc import Sequence

import numpy as np

from workbench.core.array_types import NumericArray
from workbench.core.charts import Chart, Series
from workbench.methods.optical.datasets import SiteMaps, to_molecules

HISTOGRAM_BIN_COUNT = 50


def create_filter_histograms(datasets: Sequence[SiteMaps]) -> dict[str, Chart]:
    """Return a histogram for each limit that has data. The last bin includes all larger values."""
    molecules = [to_molecules(dataset) for dataset in datasets]
    metrics: dict[str, tuple[str, list[NumericArray]]] = {
        "least_kb": ("Length (kb)", [dataset.lengths / 1000 for dataset in molecules]),
        "least_labels": ("Labels or cuts", [dataset.site_counts for dataset in molecules]),
        "least_snr": ("Molecule SNR", [dataset.snr for dataset in molecules]),
        "least_label_snr": ("Label SNR", [dataset.label_snr for dataset in molecules]),
    }
    charts = {}
    for name, (label, parts) in metrics.items():
        values = np.concatenate(parts)
        if values.any():
            upper_limit = 1.05 * np.quantile(values, 0.995) or values.max()
            bin_width = (
                np.ceil(upper_limit / HISTOGRAM_BIN_COUNT)
                if name == "least_labels"
                else upper_limit / HISTOGRAM_BIN_COUNT
            )
            edges = np.arange(0, upper_limit + bin_width, bin_width)
            bars = Series("", edges, np.histogram(values.clip(0, upper_limit), edges)[0], "bars")
            charts[name] = Chart("", label, "Labels" if "Label " in label else "Molecules", (bars,))
    return charts
