"""Base classes that give the views of alignments and assemblies a typed analyzer."""

from typing import TYPE_CHECKING, cast

from ui.session import Session
from ui.views.base import View
from workbench.methods.optical.plugin import is_alignment, is_assembly

if TYPE_CHECKING:
    from workbench.methods.optical.review.alignment.analyzer import AlignmentAnalyzer
    from workbench.methods.optical.review.assembly.analyzer import OpticalAssemblyAnalyzer


class AlignmentMapView(View):
    @classmethod
    def supports_map(cls, session: Session) -> bool:
        return is_alignment(session.map)

    @property
    def analyzer(self) -> "AlignmentAnalyzer":
        return cast("AlignmentAnalyzer", self.session.analyzer)


class OpticalAssemblyView(View):
    @classmethod
    def supports_map(cls, session: Session) -> bool:
        return is_assembly(session.map)

    @property
    def analyzer(self) -> "OpticalAssemblyAnalyzer":
        return cast("OpticalAssemblyAnalyzer", self.session.analyzer)
