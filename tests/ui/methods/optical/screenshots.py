"""Save the screenshots of docs/optical.md.

xvfb-run -s "-screen 0 1366x768x24" uv run python -m tests.ui.methods.optical.screenshots
"""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tests.methods.optical.factories import create_project
from tests.ui import gui_driver as user
from tests.ui.screenshots import save_screenshot
from workbench.methods.optical.simulation.designs import LABEL
from workbench.methods.optical.simulation.experiments import run_experiment

DESIGN = replace(LABEL, genome_mb=48, molecules=6500, shortest_kb=80, mean_kb=240)
FLAWS = {"gains": 2, "losses": 2, "variants": 12, "heterozygous": 0.5, "duplicated": 0.05}


def main():
    simulation = run_experiment(replace(DESIGN, **FLAWS), seed=1)
    with TemporaryDirectory() as directory:
        path = Path(directory) / "Simulated.cwb"
        create_project(path, simulation.molecules, simulation.reference).close()
        with user.open_window(path, Path(directory)) as window:
            context = window.session.analyzer.context
            alignments = context.alignments
            indels = np.add.reduceat(alignments.pairs.outlier.astype(int), alignments.offsets[:-1])
            is_example = context.gather_by_row(
                (indels == 1) & (alignments.matched < 45) & (alignments.score > 60), False
            )
            window.session.select_rows(np.flatnonzero(is_example)[:1])
            user.open_tab(window, "alignment")
            save_screenshot(window, "optical-ladder")
            save_screenshot(user.open_tab(window, "copy-number"), "optical-copies")
            save_screenshot(user.open_tab(window, "significance"), "optical-significance")


if __name__ == "__main__":
    main()
