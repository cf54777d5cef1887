"""The base class of the views that show clones' bands."""

from typing import TYPE_CHECKING, cast

from ui.session import Session
from ui.views.base import View

if TYPE_CHECKING:
    from workbench.methods.clones.review.analyzer import CloneAnalyzer


class BandsView(View):
    @classmethod
    def supports_map(cls, session: Session) -> bool:
        """Return whether the map has bands; an FPC project can lack them."""
        datasets = session.project.datasets_of(session.map)
        return any(len(getattr(data, "bands", ())) for data in datasets)

    @property
    def _analyzer(self) -> "CloneAnalyzer":
        return cast("CloneAnalyzer", self.session.analyzer)
