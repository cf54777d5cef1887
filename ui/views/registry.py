"""The shared views, grouped by their initial dock area."""

from ui.session import Session
from ui.views.base import View
from ui.views.compare import ComparisonView
from ui.views.diagnostics import DiagnosticsView
from ui.views.groups import GroupListView
from ui.views.heat_map import HeatMapView
from ui.views.history import HistoryView
from ui.views.inspector import InspectorView
from ui.views.items import ItemListView
from ui.views.join import JoinEditor
from ui.views.overlaps import OverlapGraphView
from ui.views.plugins import load_method_ui
from ui.views.summary import SummaryView
from ui.views.tables import TablesView
from ui.views.threshold import ThresholdView

LIST_VIEWS: tuple[type[View], ...] = (GroupListView, ItemListView, HistoryView)
EVIDENCE_VIEWS: tuple[type[View], ...] = (
    InspectorView,
    OverlapGraphView,
    HeatMapView,
    JoinEditor,
    ThresholdView,
    ComparisonView,
    SummaryView,
    DiagnosticsView,
    TablesView,
)


def get_evidence_views(session: Session) -> list[type[View]]:
    """Return the method's views, then the shared ones that they do not replace by name."""
    method_views = load_method_ui(session.map.method).views
    views = (
        *method_views,
        *(
            view
            for view in EVIDENCE_VIEWS
            if view.name not in {method_view.name for method_view in method_views}
        ),
    )
    return [view for view in views if view.supports_map(session)]
