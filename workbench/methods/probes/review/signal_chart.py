"""The histogram of signal intensities. The import dialog uses it, so it loads no kernel."""

import numpy as np

from workbench.core.charts import Chart, Series
from workbench.methods.probes.datasets import Hybridizations


def build_signal_chart(table: Hybridizations) -> Chart:
    series = (
        Series("cells", table.signal_edges, table.signal_counts, "bars"),
        Series("threshold", np.array([table.signal_threshold]), np.zeros(1), "mark"),
    )
    caption = "The threshold belongs in the valley between the background and the true signals."
    return Chart("Signals", "Intensity", "Cells", series, caption, log_y=True)
