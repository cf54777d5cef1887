"""Takes the pictures of docs/clone-views.md and docs/planning.md.

xvfb-run -s "-screen 0 1366x768x24" uv run python -m tests.ui.methods.clones.screenshots
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tests.ui import gui_driver as user
from tests.ui.methods.clones.conftest import create_project
from tests.ui.screenshots import IMAGE_DIRECTORY, save_screenshot
from ui.dialogs.planner import PlannerWindow
from workbench.methods.clones.layout.scale import set_insert_size


def main(directory):
    IMAGE_DIRECTORY.mkdir(parents=True, exist_ok=True)
    with user.open_window(
        create_project(directory, genome_mb=30.0, coverage=6.0), directory
    ) as window:
        session = window.session
        session.apply_edit(lambda map: set_insert_size(map, 130))
        user.wait_until_idle()
        rows = max(session.map.get_rows_by_group().values(), key=len)
        contaminated = np.flatnonzero(session.map.placements.flaw == "contaminated")
        for name, selected in {
            "bands": rows[20:27:2],
            "consensus": rows[20:21],
            "tiling-path": rows[20:21],
            "plates": contaminated[:1],
        }.items():
            user.open_tab(window, name)
            session.select_rows(selected)
            save_screenshot(window.workspace.docks[name], f"clones-{name}")
        user.trigger_menu_action(window, "Tools", "Plan a fingerprinting experiment")
        save_screenshot(window.findChild(PlannerWindow), "planner")
        window.findChild(PlannerWindow).close()


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
