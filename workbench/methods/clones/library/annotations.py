"""Collection of marker hits, markers and remarks from any number of files or datasets."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from workbench.core.datasets import to_text_array
from workbench.methods.clones.datasets import (
    CloneAnnotations,
    CloneEndPositions,
    CloneMarker,
    CloneMarkerHits,
)


@dataclass
class AnnotationCollector:
    hits: dict[tuple[str, str], None] = field(default_factory=dict)  # clone and marker, in order
    markers: dict[str, CloneMarker] = field(default_factory=dict)
    remarks: dict[str, list[str]] = field(default_factory=dict)
    end_positions: dict[tuple[str, str, float], None] = field(default_factory=dict)

    def add_hit(self, clone: str, marker: str, kind: str = "") -> None:
        self.hits[clone, marker] = None
        if marker not in self.markers:
            self.markers[marker] = CloneMarker(kind or CloneMarker.type)

    def add_end_position(self, clone: str, chromosome: str, bp: float) -> None:
        self.end_positions[clone, chromosome, bp] = None

    def add_remark(self, clone: str, remark: str) -> None:
        self.remarks.setdefault(clone, []).append(remark)

    def add_marker(self, name: str, new: CloneMarker) -> None:
        """Add or update a marker; fields that `new` leaves unset keep their values."""
        old = self.markers.get(name, new)
        anchored = new if new.chromosome or new.position is not None else old
        self.markers[name] = CloneMarker(
            old.type if new.type == CloneMarker.type else new.type,
            anchored.chromosome,
            anchored.position,
            anchored.framework,
            old.remarks + tuple(remark for remark in new.remarks if remark not in old.remarks),
        )

    def add_dataset(self, data: CloneAnnotations) -> None:
        for name, marker in data.markers.items():
            self.add_marker(name, marker)
        for clone, name in zip(data.hits.clone.tolist(), data.hits.marker.tolist(), strict=True):
            self.add_hit(clone, name)
        for clone, text in data.remarks.items():
            self.merge_remarks(clone, text)
        ends = data.end_positions
        for entry in zip(ends.clone, ends.chromosome, ends.bp.tolist(), strict=True):
            self.add_end_position(*entry)

    def merge_remarks(self, clone: str, text: str) -> None:
        existing = self.remarks.setdefault(clone, [])
        existing.extend([line for line in text.split("\n") if line not in existing])

    def list_clones(self) -> list[str]:
        return list(
            dict.fromkeys(
                [
                    *(hit[0] for hit in self.hits),
                    *(end[0] for end in self.end_positions),
                    *self.remarks,
                ]
            )
        )

    def to_fields(self) -> dict[str, Any]:
        """Return the keyword arguments of `CloneAnnotations`."""
        return {
            "hits": CloneMarkerHits(
                *(to_text_array([hit[side] for hit in self.hits]) for side in (0, 1))
            ),
            "end_positions": CloneEndPositions(
                to_text_array([clone for clone, _, _ in self.end_positions]),
                to_text_array([chromosome for _, chromosome, _ in self.end_positions]),
                np.array([bp for _, _, bp in self.end_positions], np.float64),
            ),
            "markers": self.markers,
            "remarks": {clone: "\n".join(lines) for clone, lines in self.remarks.items()},
        }
