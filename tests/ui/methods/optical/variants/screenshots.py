"""Takes the pictures of docs/optical-variants.md.

xvfb-run -s "-screen 0 1366x768x24" uv run python -m tests.ui.methods.optical.variants.screenshots
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from tests.methods.optical.assembly.factories import (
    create_call_project,
    make_genome,
    simulate_sample,
)
from tests.ui import gui_driver as user
from tests.ui.screenshots import save_screenshot


def main():
    counts = {"inversions": 2, "translocations": 2, "duplications": 2, "inverted_duplications": 1}
    genome = make_genome(7, 6, 5, 4)
    sample = simulate_sample(
        genome, 80, variants=8, losses=1, copy_kb=600, heterozygous=0.7, **counts
    )
    with TemporaryDirectory() as directory:
        path = Path(directory) / "Simulated.cwb"
        create_call_project(path, sample).close()
        with user.open_window(path, Path(directory)) as window:
            save_screenshot(user.open_tab(window, "genome"), "variants-genome")
            view = user.open_tab(window, "variants")
            user.click_row(
                view.variant_table, view.get_table()["kind"].tolist().index("translocation")
            )
            save_screenshot(window, "variants-translocation")
            placements = window.session.map.placements
            inversion = next(call for call in view.listing.variants if call.kind == "inversion")
            molecule = max(inversion.supporting, key=lambda item: (placements.item == item).sum())
            window.session.select_items([molecule])
            save_screenshot(user.open_tab(window, "pieces"), "variants-pieces")


if __name__ == "__main__":
    main()
