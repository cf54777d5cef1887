"""Plate, row and column, read from clone names such as b0297K22, RP11-34P13 or lib_12_A01."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workbench.core.array_types import (
    BoolArray,
    FloatArray,
    IntArray,
    TextArray,
)
from workbench.core.charts import Columns
from workbench.core.datasets import to_text_array
from workbench.core.formatting import get_natural_sort_key

ROWS, COLUMNS = 16, 24
NO_PLATE = -1
# A second lane of one clone ends in .2; FPC's simulated digests (sd1) are in no well.
_WELL = re.compile(r"(.*\d)[-_ .:]?([A-Pa-p])[-_]?(0?[1-9]|1\d|2[0-4])(?:[-_.].*)?")


@dataclass(frozen=True, eq=False)
class Wells:
    """One entry per clone. Rows and columns count from 0."""

    plate: IntArray  # index into `plate_names`, or NO_PLATE
    row: IntArray
    column: IntArray
    plate_names: TextArray  # sorted

    @cached_property
    def shape(self) -> tuple[int, int]:
        """The shape of a plate: 96 wells unless a name needs more."""
        small = self.row.max(initial=0) < ROWS // 2 and self.column.max(initial=0) < COLUMNS // 2
        return (ROWS // 2, COLUMNS // 2) if small else (ROWS, COLUMNS)

    def count_by_well(self, selection: BoolArray) -> IntArray:
        """Return the number of selected clones in each well, over all plates."""
        selection, counts = selection & (self.plate != NO_PLATE), np.zeros(self.shape, np.int64)
        np.add.at(counts, (self.row[selection], self.column[selection]), 1)
        return counts

    def get_plate_grid(self, plate: int, preferred: BoolArray | None = None) -> IntArray:
        """Return the clone in each well, or -1; of several, a `preferred` one or the first."""
        clones = np.flatnonzero(self.plate == plate)[::-1]
        if preferred is not None:
            clones = clones[np.argsort(preferred[clones], kind="stable")]
        grid = np.full(self.shape, -1)
        grid[self.row[clones], self.column[clones]] = clones
        return grid

    def compute_distance(self, first: IntArray, second: IntArray) -> FloatArray:
        """Return distances in wells: 1 for the eight neighbours, infinite across plates."""
        rows, columns = self.row[first] - self.row[second], self.column[first] - self.column[second]
        same_plate = (self.plate[first] == self.plate[second]) & (self.plate[first] != NO_PLATE)
        return np.where(same_plate, np.maximum(abs(rows), abs(columns)), np.inf)

    def get_plate_labels(self) -> TextArray:
        return np.append(self.plate_names, "")[self.plate]

    def get_colourings(self) -> dict[str, TextArray]:
        """Return the analyzer's colouring by plate, or nothing if no name has a plate."""
        return {"Plate": self.get_plate_labels()} if len(self.plate_names) else {}

    def get_well_labels(self) -> TextArray:
        labels = to_text_array(
            [format_well(*divmod(well, COLUMNS)) for well in range(ROWS * COLUMNS)]
        )
        return np.where(self.plate == NO_PLATE, "", labels[self.row * COLUMNS + self.column])


def format_well(row: int, column: int) -> str:
    return f"{chr(ord('A') + row)}{column + 1:02d}"


def parse_wells(names: TextArray) -> Wells:
    matches = [_WELL.fullmatch(name) for name in names.tolist()]  # map() would hold the GIL
    plates = sorted({match[1] for match in matches if match}, key=get_natural_sort_key)
    index = {name: plate for plate, name in enumerate(plates)}
    coordinates = [
        (index[match[1]], ord(match[2].upper()) - ord("A"), int(match[3]) - 1)
        if match
        else (NO_PLATE, 0, 0)
        for match in matches
    ]
    plate, row, column = np.array(coordinates, np.int32).reshape(-1, 3).T.copy()
    return Wells(plate, row, column, to_text_array(plates))


def count_flaws_by_plate(wells: Wells, flaws: TextArray) -> Columns:
    """Return one row per plate. `flaws` holds each clone's flaw, or an empty string."""

    def count_by_plate(selection: IntArray) -> IntArray:
        plates = wells.plate[selection]
        return np.bincount(plates[plates != NO_PLATE], minlength=len(wells.plate_names))

    flagged = np.flatnonzero(flaws != "")
    return {
        "plate": wells.plate_names,
        "clones": count_by_plate(np.arange(len(flaws))),
        "flagged": count_by_plate(flagged),
        **{
            flaw: count_by_plate(flagged[flaws[flagged] == flaw])
            for flaw in sorted(set(flaws[flagged].tolist()))
        },
    }
