"""The views and tools that the clone method adds to the window."""

from PySide6.QtWidgets import QWidget

from ui.dialogs.planner import create_planner_tool
from ui.methods.clones.consensus import ConsensusView
from ui.methods.clones.gel import BandComparisonView
from ui.methods.clones.markers import MarkerView
from ui.methods.clones.plates import PlateView
from ui.methods.clones.tiling import TilingView, change_path
from ui.session import Session
from ui.views.plugins import MenuTool, MethodUi
from ui.widgets.prompts import prompt_text
from workbench.io.numbers import parse_number
from workbench.methods.clones.layout.scale import compute_insert_size, set_insert_size


def _prompt_insert_size(session: Session, window: QWidget) -> None:
    def apply_size(text: str) -> None:
        size = parse_number(text.lower().removesuffix("kb"))
        if size is None:
            session.failed.emit(f"The insert size must be a number of kb, such as 130, not {text}.")
        else:
            session.apply_edit(lambda map: set_insert_size(map, size))

    current_size = compute_insert_size(session.map)
    question = "The mean size of an insert, in kb. Tables and exports then give lengths in kb too."
    prompt_text(
        window, "Insert size", question, f"{current_size:.4g}" if current_size else "", apply_size
    )


INSERT_SIZE = MenuTool("Set the insert size…", _prompt_insert_size)
UI = MethodUi(
    views=(BandComparisonView, ConsensusView, MarkerView, PlateView, TilingView),
    tools=(
        MenuTool("Add to the tiling path", lambda s, _: change_path(s, True), needs_selection=True),
        MenuTool(
            "Take out of the tiling path", lambda s, _: change_path(s, False), needs_selection=True
        ),
        INSERT_SIZE,
        create_planner_tool("clones", "Plan a fingerprinting experiment…"),
    ),
)
