"""Save the images of docs/markers.md: xvfb-run python -m tests.ui.methods.markers.screenshots"""

import tempfile
from pathlib import Path

from tests.methods.markers.factories import attach_true_map, create_project, simulate_cross
from tests.ui.gui_driver import open_window, wait_until_idle

IMAGES = Path(__file__).parents[2] / "docs" / "images"


def main():
    truth = simulate_cross(
        cross="f2", markers=500, individuals=90, chromosomes=8, cold_share=0.1, junk=0.02
    )
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        create_project(directory, attach_true_map(truth)).close()
        with open_window(directory / "cross.cwb", directory) as window:
            window.session.select_rows(window.session.map.rows(0)[[25]], reveal=False)
            wait_until_idle()
            window.grab().save(str(IMAGES / "markers-window.png"))
            for view in ("group-chart", "heat-map"):
                window.workspace.raise_view(view)
                wait_until_idle()
                window.workspace.get_view(view).grab().save(str(IMAGES / f"markers-{view}.png"))


if __name__ == "__main__":
    main()
