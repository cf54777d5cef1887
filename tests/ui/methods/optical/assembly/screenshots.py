"""Takes the pictures of docs/optical-assembly.md.

xvfb-run -s "-screen 0 1366x768x24" uv run python -m tests.ui.methods.optical.assembly.screenshots
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from tests.methods.optical.assembly.factories import create_project, simulate_variant_sample
from tests.ui import gui_driver as user
from tests.ui.screenshots import save_screenshot


def main():
    with TemporaryDirectory() as directory:
        path = Path(directory) / "Simulated.cwb"
        create_project(path, simulate_variant_sample()).close()
        with user.open_window(path, Path(directory)) as window:
            save_screenshot(user.open_tab(window, "consensus"), "assembly-consensus")


if __name__ == "__main__":
    main()
