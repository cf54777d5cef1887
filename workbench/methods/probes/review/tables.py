"""The exported tables of a probe map."""

from collections.abc import Sequence

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.charts import Columns
from workbench.core.datasets import Dataset, to_text_array
from workbench.core.errors import WorkbenchError
from workbench.maps.model import NO_ROWS, UNPLACED, Map
from workbench.methods.probes.datasets import MAX_CELLS, UNTESTED
from workbench.methods.probes.review.analyzer import create_analyzer


def build_probe_table(map: Map, datasets: Sequence[Dataset], _: Job) -> Columns:
    return create_analyzer(map, datasets).build_probe_table()


def build_matrix_table(map: Map, datasets: Sequence[Dataset], _: Job) -> Columns:
    """Return the calls with the clones in map order, as a table that can be imported again."""
    table = create_analyzer(map, datasets).table
    if len(table) * len(table.probes) > MAX_CELLS:
        raise WorkbenchError(f"The matrix is over the limit of {MAX_CELLS:,} cells.")
    rows = np.concatenate([NO_ROWS, *map.get_rows_by_group().values(), map.rows(UNPLACED)])
    clones = map.placements.item[rows]
    calls = table.calls.select_clones(clones).to_matrix(len(table.probes)).T
    spellings = to_text_array(["0", "1", ""])
    columns = (spellings[column] if (column == UNTESTED).any() else column for column in calls)
    corner = "clone" + " name" * ("clone" in table.probes)
    return {corner: table.names[clones], **dict(zip(table.probes, columns, strict=True))}
