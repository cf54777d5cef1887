"""The views and panels that the optical method registers with the window."""

from ui.methods.optical.alignment import AlignmentView
from ui.methods.optical.assembly.consensus import OpticalConsensusView
from ui.methods.optical.copy_number import CopyNumberView
from ui.methods.optical.filter_panel import FilterPanel
from ui.methods.optical.genome import GenomeView
from ui.methods.optical.pieces import PiecesView
from ui.methods.optical.significance import SignificanceView
from ui.methods.optical.variants import VariantsView
from ui.views.plugins import MethodUi

UI = MethodUi(
    views=(
        OpticalConsensusView,
        AlignmentView,
        CopyNumberView,
        SignificanceView,
        VariantsView,
        GenomeView,
        PiecesView,
    ),
    recipe_panels={"align": FilterPanel, "call": FilterPanel, "assemble": FilterPanel},
)
