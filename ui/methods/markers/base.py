"""Helpers shared by the views of a genetic map."""

from typing import TYPE_CHECKING, cast

from ui.session import Session

if TYPE_CHECKING:
    from workbench.methods.markers.review.analyzer import MarkerAnalyzer

NO_GROUP_MESSAGE = "This map has no linkage group. Try a lower threshold."


def has_genotypes(session: Session) -> bool:
    return session.map.method == "markers" and session.map.model is not None


def get_marker_analyzer(session: Session) -> "MarkerAnalyzer":
    return cast("MarkerAnalyzer", session.analyzer)
