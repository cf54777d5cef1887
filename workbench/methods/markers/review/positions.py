"""Compare a genetic map with the physical positions or the earlier map in its file."""

from collections.abc import Sequence

import numpy as np

from workbench.core.charts import Chart, Columns, Series
from workbench.core.datasets import Dataset
from workbench.core.errors import WorkbenchError
from workbench.maps.model import Map
from workbench.maps.tables import build_placements_table
from workbench.methods.markers.datasets import attach_positions

NO_POSITIONS_MESSAGE = (
    "The genotype file gives no positions. Import a table with the columns marker, chromosome and "
    "position, and choose it as the positions when you build the map."
)


def build_position_chart(map: Map, datasets: Sequence[Dataset], group: int) -> Chart:
    data, rows, name = attach_positions(datasets), map.rows(group), map.groups[group].name
    if not len(data.positions):
        raise WorkbenchError(NO_POSITIONS_MESSAGE)
    label, hidden_count = data.find_majority_chromosome(rows), 0
    if len(data.chromosome):
        if not label:
            raise WorkbenchError(f"The file puts no more than half of {name} on any one sequence.")
        on_chromosome = data.chromosome[rows] == label
        hidden_count = int(np.sum(~on_chromosome & (data.chromosome[rows] != "")))
        rows = rows[on_chromosome]
    scale, unit = (1e6, " (Mb)") if len(data.bp) else (1, "")  # some files put Mb in a cM column
    series = Series(
        "marker", data.positions[rows] / scale, map.placements.start[rows], "points", rows
    )
    caption = "Where the two agree, the dots form one rising or falling curve."
    if len(data.bp):
        caption += " It is level where crossovers are rare, as around a centromere."
    if hidden_count:
        caption += f" Not shown: {hidden_count:,} that the file has on other sequences."
    x_label = f"Position in the file{f', on {label}' if label else ''}{unit}"
    return Chart(name, x_label, "cM in this map", (series,), caption)


def build_position_table(map: Map, datasets: Sequence[Dataset]) -> Columns:
    data, table = attach_positions(datasets), build_placements_table(map)
    markers = map.rows_named(table["name"].tolist())
    file_columns = {"file_chromosome": data.chromosome, "file_cM": data.cm, "file_bp": data.bp}
    map_columns = {"name": table["name"], "group": table["group"], "cM": table["start"]}
    return map_columns | {
        heading: values[markers] for heading, values in file_columns.items() if len(values)
    }
