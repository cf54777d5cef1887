"""The views and tools that genetic maps add to the window."""

from PySide6.QtWidgets import QWidget

from ui.methods.markers.base import get_marker_analyzer, has_genotypes
from ui.methods.markers.genotypes import GenotypeView
from ui.methods.markers.group_chart import GroupChart
from ui.methods.markers.individuals import IndividualsView
from ui.methods.markers.positions import PositionsView
from ui.methods.markers.recombination import RecombinationMap
from ui.session import Session
from ui.views.plugins import MenuTool, MethodUi
from workbench.methods.markers.review.imported_map import NO_GENOTYPES_MESSAGE


def _respace_current_group(session: Session, _: QWidget) -> None:
    group = session.group
    if not has_genotypes(session):
        session.failed.emit(NO_GENOTYPES_MESSAGE)
    elif group is not None:
        analyzer = get_marker_analyzer(session)
        session.apply_edit(lambda map: analyzer.respace_groups(map, [group]))


UI = MethodUi(
    views=(GenotypeView, RecombinationMap, GroupChart, PositionsView, IndividualsView),
    tools=(MenuTool("Estimate this linkage group's distances again", _respace_current_group),),
)
