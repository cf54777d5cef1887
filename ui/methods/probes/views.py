"""What the probe method adds to the window."""

from ui.dialogs.planner import create_planner_tool
from ui.methods.clones.views import INSERT_SIZE
from ui.methods.probes.matrix import HybridizationMatrixView
from ui.methods.probes.pair import ProbePairView
from ui.methods.probes.signal_threshold import SignalThresholdPanel
from ui.views.plugins import MethodUi

UI = MethodUi(
    views=(HybridizationMatrixView, ProbePairView),
    tools=(INSERT_SIZE, create_planner_tool("probes", "Plan a hybridization experiment…")),
    reader_panels={"hybridizations": SignalThresholdPanel},
)
