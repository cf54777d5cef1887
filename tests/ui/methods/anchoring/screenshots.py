"""Save the screenshots of docs/anchoring.md. Run this module under xvfb-run."""

import tempfile
from pathlib import Path

from tests.ui import gui_driver as user
from tests.ui.screenshots import save_screenshot
from workbench.compute.jobs import Job
from workbench.services.demo.demo_project import build_demo


def main():
    with tempfile.TemporaryDirectory() as name:
        build_demo(path := Path(name) / "Demo.cwb", Job())
        with user.open_window(path, Path(name) / "preferences") as window:
            save_screenshot(window, "anchoring-window")
            save_screenshot(user.open_tab(window, "genome"), "anchoring-genome")
            user.press_keys(window, "Space")
            save_screenshot(user.open_tab(window, "contig-evidence"), "anchoring-conflict")


if __name__ == "__main__":
    main()
