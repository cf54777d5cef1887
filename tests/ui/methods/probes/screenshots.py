"""Takes the pictures of docs/probes.md, working the window as a new user would.

xvfb-run -s "-screen 0 1366x768x24" uv run python -m tests.ui.methods.probes.screenshots [FOLDER]
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from tests.ui import gui_driver as user
from tests.ui.screenshots import save_screenshot
from workbench.services.simulate import simulate

SIMULATION_CHANGES = {
    "intensities": True,
    "sticky": 0.01,
    "dead": 0.01,
    "chimeric": 0.02,
    "probes": 300,
}


def main(directory):
    (table,) = simulate(
        "oligo", directory / "filters", SIMULATION_CHANGES | {"coverage": 8.0}, seed=4
    )
    with user.open_window(None, directory) as window:
        user.press_keys(window, "Ctrl+I")
        user.submit_text(table)
        import_dialog = user.get_active_dialog()
        target = import_dialog.path_field.text()
        import_dialog.path_field.setText("~/probes.cwb")  # hides the temporary directory
        save_screenshot(import_dialog, "probes-import")
        import_dialog.path_field.setText(target)
        user.click_button(import_dialog.ok_button)
        user.click_button(user.get_active_dialog().ok_button)
        user.click_button(window.notices.visible_notices[0].dismiss_button)
        session = window.session
        user.click_item(window, session.map.rows(session.group)[30])
        user.open_tab(window, "matrix")
        save_screenshot(window, "probes-matrix")
        user.open_tab(window, "pair")
        save_screenshot(window.workspace.docks["pair"], "probes-pair")
        assert not user.get_error_messages(window)


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        main(Path(name))
