"""Helpers shared by the views of an anchored map."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

import numpy as np
from PySide6.QtGui import QPainter

from ui.session import Session
from ui.widgets import painting, theme
from ui.widgets.legend import LegendEntry
from workbench.core.array_types import BoolArray, FloatArray, IntArray

if TYPE_CHECKING:
    from workbench.methods.anchoring.result.anchoring_result import AnchoringResult
    from workbench.methods.anchoring.review.analyzer import AnchoringAnalyzer

STATE_LABELS = ("oriented", "orientation unknown", "in conflict")  # indexed by `classify_rows`


def get_anchoring_result(session: Session) -> "AnchoringResult":
    return cast("AnchoringAnalyzer", session.analyzer).result


def _get_state_colours() -> Sequence[str]:
    colours = theme.get_colours()
    return colours.bar, colours.warning, colours.get_series_colour(3)


def create_state_keys() -> list[LegendEntry]:
    return [LegendEntry(*pair) for pair in zip(STATE_LABELS, _get_state_colours(), strict=True)]


def paint_contigs(
    painter: QPainter, corners: Sequence[FloatArray], states: IntArray, selected: BoolArray
) -> None:
    """Paint each contig at least a pixel wide, with a gap after it if it is wide enough."""
    left, top, right, bottom = np.broadcast_arrays(*corners)
    right = np.maximum(right - (right - left > 3), left + 1)
    for state, colour in enumerate(_get_state_colours()):
        mask = states == state
        painting.draw_boxes(painter, (left[mask], top[mask], right[mask], bottom[mask]), colour)
    frame = tuple(edge[selected] for edge in (left - 1, top - 1, right + 1, bottom + 1))
    painting.draw_boxes(
        painter, frame, None, painting.create_pen(theme.get_colours().foreground, 2)
    )
