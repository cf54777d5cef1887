"""The map, the file and the views stay consistent under random edits, undos and saves."""

import numpy as np
import pytest

from tests.factories import assert_same_map, create_random_edit
from tests.ui import gui_driver as user
from workbench.maps.tables import build_groups_table
from workbench.project.project import Project

STEP_COUNT = 30
ACTION_WEIGHTS = {
    "submit_edit": 8,
    "submit_edit_burst": 2,
    "decide_doubt": 2,
    "undo_edit": 3,
    "redo_edit": 2,
    "save_project": 1,
    "reopen_project": 1,
    "change_selection": 3,
}


class RandomCurator:
    """Records the map's states independently, as the reference for undo and redo."""

    def __init__(self, window, rng):
        self.window = window
        self.session = window.session
        self.rng = rng
        self.states = [window.session.map]
        self.state_index = 0
        self.session.edited.connect(self._record_state)

    def _record_state(self, _, new, text):
        if not text.startswith(("Undone", "Redone")):
            self.states[self.state_index + 1 :] = [new.map]
            self.state_index += 1

    def submit_edit(self):
        self.session.apply_edit(lambda map: create_random_edit(map, self.rng))

    def submit_edit_burst(self):
        """Submit edits faster than the views can refresh."""
        for _ in range(3):
            self.submit_edit()

    def decide_doubt(self):
        user.press_keys(self.window, "Space", str(self.rng.choice(["A", "R", "S"])))

    def undo_edit(self):
        user.press_keys(self.window, "Ctrl+Z")
        self.state_index = max(self.state_index - 1, 0)

    def redo_edit(self):
        user.press_keys(self.window, "Ctrl+Y")
        self.state_index = min(self.state_index + 1, len(self.states) - 1)

    def save_project(self):
        user.press_keys(self.window, "Ctrl+S")
        assert not self.session.project.has_unfolded_edits

    def reopen_project(self):
        user.press_keys(self.window, "Ctrl+W")
        user.click_button(self.window.start_page.recent_buttons[0])

    def change_selection(self):
        self.session.select_rows(
            self.rng.choice(len(self.session.map.placements), 2, replace=False)
        )
        self.session.view_requested.emit(self.rng.choice(list(self.window.workspace.docks)))


def assert_views_match(window, map):
    session, workspace = window.session, window.workspace
    group_layout, rows = workspace.contig_view.canvas.group_layout, map.rows(session.group)
    assert sorted(group_layout.rows) == sorted(rows)
    np.testing.assert_array_equal(group_layout.start, map.placements.start[group_layout.rows])
    assert set(group_layout.rows[workspace.contig_view.canvas.selected_indices]) == set(rows) & set(
        session.rows
    )
    assert workspace.contig_view.legend.content[0] == map.groups[session.group].name
    assert np.array_equal(session.group_scores.rows, rows)

    listed = user.open_tab(window, "groups").table_widget.get_columns()
    expected = build_groups_table(map)
    assert listed["name"].tolist() == expected["group"].tolist()
    assert listed["clones"].tolist() == expected["items"].tolist()
    assert listed["✓"].tolist() == expected["checked"].tolist()
    assert tuple(user.open_tab(window, "items").table_widget.get_columns()["name"]) == map.names(
        rows
    )
    history, edits = user.open_tab(window, "history"), session.history
    lines = [] if history.message else history.table_widget.get_columns()["edit"].tolist()
    assert lines[len(edits.undone) : -1] == [edit.text for edit in reversed(edits.done)]
    assert workspace.get_view("review").controller.listing.map.placements is session.map.placements
    assert window.action_registry["undo"].isEnabled() == bool(edits.done)
    assert window.action_registry["redo"].isEnabled() == bool(edits.undone)


@pytest.mark.parametrize("seed", [1, 2])
def test_map_file_and_views_stay_consistent(window, project_path, seed):
    rng = np.random.default_rng(seed)
    curator, weights = RandomCurator(window, rng), np.array(list(ACTION_WEIGHTS.values()))
    for step in rng.choice(list(ACTION_WEIGHTS), STEP_COUNT, p=weights / weights.sum()):
        getattr(curator, step)()
        user.wait_until_idle()
        expected = curator.states[curator.state_index]
        assert_same_map(window.session.map, expected)
        assert_same_map(Project(project_path, read_only=True).map(), expected)
        assert_views_match(window, expected)
        assert not user.get_error_messages(window)
    assert len(curator.states) > 5
