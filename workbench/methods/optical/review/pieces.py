"""One map against all the pieces of the reference that it matches. Positions are bp of the map."""

from typing import NamedTuple

import numpy as np

from workbench.core.array_types import FloatArray
from workbench.core.charts import Columns
from workbench.core.datasets import to_text_array
from workbench.methods.optical.aligner.results import Alignments
from workbench.methods.optical.datasets import SiteMaps, get_sequence_names
from workbench.methods.optical.variants.axis import ReferenceAxis
from workbench.methods.optical.variants.paths import build_path


class ReferencePiece(NamedTuple):
    """Drawn in the reference's own direction, centred on the range of the map that it matches."""

    sequence: str
    reference_range: tuple[float, float]
    strand: int
    score: float
    sites: FloatArray
    matched_sites: FloatArray  # of the piece
    matched_query_sites: FloatArray  # one for each of `matched_sites`


class PieceLayout(NamedTuple):
    name: str
    length: float
    sites: FloatArray
    pieces: list[ReferencePiece]  # in the order of the map

    def to_columns(self) -> Columns:
        pieces = self.pieces
        ranges = np.reshape([piece.reference_range for piece in pieces], (-1, 2)).round()
        return {
            "map_start": np.round([piece.matched_query_sites.min() for piece in pieces]),
            "map_end": np.round([piece.matched_query_sites.max() for piece in pieces]),
            "reference": to_text_array([piece.sequence for piece in pieces]),
            "start": ranges[:, 0],
            "end": ranges[:, 1],
            "strand": to_text_array(["+" if piece.strand > 0 else "-" for piece in pieces]),
            "score": np.round([piece.score for piece in pieces], 1),
        }


def build_piece_layout(
    alignments: Alignments, queries: SiteMaps, query: int, reference: SiteMaps
) -> PieceLayout:
    """`alignments` are the pieces of `query` alone."""
    axis, pieces = ReferenceAxis(reference), []
    path = build_path(alignments, queries, axis)
    for row in dict.fromkeys(path.alignment.tolist()):
        points, target = path.select_rows(path.alignment == row), alignments.target[row]
        low, high = points.reference_bp.min(), points.reference_bp.max()
        shift = (points.bp[0] + points.bp[-1] - low - high) / 2
        pieces.append(
            ReferencePiece(
                str(get_sequence_names(reference)[target]),
                (low - axis.bases[target], high - axis.bases[target]),
                int(alignments.strand[row]),
                float(alignments.score[row]),
                axis.get_sites_between(low - 1, high + 1) + shift,
                points.reference_bp + shift,
                points.bp,
            )
        )
    name, length = str(queries.names[query]), float(queries.lengths[query])
    return PieceLayout(name, length, queries.get_sites(query), pieces)
