"""The review queue and the views of the evidence."""

import numpy as np
import pytest
from PySide6.QtCore import Qt

from tests.factories import assert_same_map
from tests.ui import gui_driver as user
from tests.ui.gui_driver import get_partition, select_doubt
from ui.views.bulk_dialog import BulkDecisionDialog
from workbench.maps.join_evidence import find_doubt_sides
from workbench.maps.tables import count_items


def test_accepting_top_two_doubts_fixes_both_errors(window):
    session, built = window.session, window.session.project.maps[0]
    assert get_partition(session.map) != get_partition(built)
    user.press_keys(window, "Space")
    assert window.workspace.get_view("review").explanation_label.text() == session.doubt.why
    assert window.workspace.contig_view.canvas.selected_indices.size
    user.press_keys(window, "A", "A")
    assert len(session.map.groups) == len(built.groups)
    for contig in get_partition(session.map):
        assert min(len(contig ^ other) for other in get_partition(built)) <= 2


def test_first_accept_key_only_shows_doubt(window):
    user.press_keys(window, "A")
    assert window.session.doubt and not window.session.history.done


def test_back_undoes_last_decision(window):
    session = window.session
    user.press_keys(window, "Space")
    before, first = session.map, session.doubt.key
    user.press_keys(window, "A")
    assert session.doubt.key != first
    user.press_keys(window, "B")
    assert_same_map(session.map, before)
    assert session.doubt.key == first


def test_progress_is_kept_when_the_project_is_closed(window, project_path):
    user.press_keys(window, "Space")
    rejected = window.session.doubt.key
    user.press_keys(window, "R")
    skipped = window.session.doubt.key
    user.press_keys(window, "S")
    progress = window.workspace.get_view("review").progress_label.text()
    user.press_keys(window, "Ctrl+W")
    user.click_button(window.start_page.recent_buttons[0])
    assert window.session.map.reviews == {rejected: "rejected", skipped: "skipped"}
    assert window.workspace.get_view("review").progress_label.text() == progress
    assert progress.startswith("1 done")
    user.press_keys(window, "Space")
    assert window.session.doubt.key != rejected


def test_the_join_editor_scores_before_it_merges(window):
    session, proposed = window.session, select_doubt(window, "possible join").join
    before, editor = session.map, user.open_tab(window, "join")
    assert editor.join == proposed
    initial_score = editor.fit.score
    (left, right), _ = editor.plot.axes.viewRange()
    user.drag_plot(editor.plot.axes, ((left + right) / 2, 0.2), ((left + 3 * right) / 4, 0.2))
    assert editor.join.offset == pytest.approx(proposed.offset + (right - left) / 4, abs=1)
    assert editor.fit.score < initial_score - 5
    user.click_button(editor.flip_button)
    assert editor.join.flip != proposed.flip
    user.click_button(editor.best_fit_button)
    assert editor.fit.probability > 0.99 and session.map is before
    user.click_button(editor.merge_button)
    user.click_button(editor.merge_button)
    assert len(session.map.groups) == len(before.groups) - 1
    assert "better" in window.status_bar.message_label.full_text
    user.press_keys(window, "M")
    assert "No other contig fits" in editor.message
    editor.partner_box.setCurrentIndex(0)
    user.wait_until_idle()
    assert editor.merge_button.isEnabled() and not editor.message


def test_threshold_preview_matches_applied_result(window):
    session, view = window.session, user.open_tab(window, "threshold")
    before, (_, (low, high)) = session.map, view.plot.axes.viewRange()
    assert view.preview.current.groups == len(before.groups)
    target = view.profile.edges[-1] * 0.9
    user.drag_plot(view.plot.axes, (before.threshold, (low + high) / 2), (target, (low + high) / 2))
    predicted = view.preview.candidate
    assert view.preview.changed_count > 0 and session.map is before
    user.click_button(view.apply_button)
    assert session.map.threshold == pytest.approx(target, abs=0.1)
    after = count_items(session.map)
    assert (after["groups"], after["items"] - after["placed"]) == predicted[:2]
    user.press_keys(window, "Ctrl+Z")
    assert_same_map(session.map, before)


def test_the_heat_map_shows_a_wrong_join_as_a_gap(window):
    doubt, view = select_doubt(window, "weak join"), user.open_tab(window, "heat-map")
    cut, scores = view.matrix.rows.tolist().index(doubt.rows[0]), view.matrix.scores
    cross_scores = scores[cut - 4 : cut, cut : cut + 4]
    assert np.nanmedian(cross_scores) < 1 < np.nanmedian(scores[cut : cut + 4, cut : cut + 4])
    user.click_plot(view.plot.axes, 2.5, 7.5)
    assert len(window.session.rows) == 2


def test_the_graph_links_both_sides_of_a_false_break(window):
    doubt, view = select_doubt(window, "possible join"), user.open_tab(window, "graph")
    graph = view.graph
    unused = graph.links.select_rows(graph.strong & ~graph.satisfied)
    sides = np.column_stack([graph.groups[unused.first], graph.groups[unused.second]])
    assert set(doubt.join[:2]) in [set(pair) for pair in sides.tolist()]
    node = int(graph.x.argmax())
    user.click_plot(view.plot.axes, graph.x[node], graph.y[node])
    assert window.session.selected_items.tolist() == [graph.items[node]]


def test_a_dot_of_the_comparison_selects_its_clone(window):
    view = user.open_tab(window, "compare")
    x_axis, y_axis = view.map_axes
    assert y_axis.map is window.session.project.maps[0]
    assert len(x_axis.rows) == count_items(y_axis.map)["placed"]
    user.click_plot(view.plot.axes, x_axis.position[40], y_axis.position[40])
    (row,) = window.session.rows
    assert x_axis.position[x_axis.rows == row] == pytest.approx(x_axis.position[40], abs=5)


def test_offscreen_doubt_is_shown_before_it_is_decided(window):
    session, doubt = window.session, select_doubt(window, "weak join")
    doubt_group = session.group
    user.press_keys(window, "N", "A")
    assert session.group == doubt_group and session.doubt is doubt and not session.history.done
    session.select_rows(session.map.rows(doubt_group)[:1])
    user.wait_until_idle()
    user.press_keys(window, "A")
    assert session.span[0] < doubt.position < session.span[1] and not session.history.done


def test_review_queue_updates_after_rename(window):
    select_doubt(window, "weak join")
    user.press_keys(window, "F2")
    user.submit_text("left arm")
    queue = window.workspace.get_view("review")
    assert (
        "left arm" in queue.table_widget.get_columns()["where"]
        and "left arm" in queue.explanation_label.text()
    )


def get_queue_rows(window):
    columns = window.workspace.get_view("review").table_widget.get_columns()
    return [kind.lstrip("✓–↷ ") for kind in columns["doubt"].tolist()]


def test_rows_keep_their_positions_until_they_are_sorted_again(window):
    view, before = window.workspace.get_view("review"), get_queue_rows(window)
    user.press_keys(window, "Space", "A")
    assert get_queue_rows(window)[: len(before)] == before
    assert view.controller.current_index == 1
    user.click_button(view.sort_button)
    assert get_queue_rows(window)[0] == before[1] and view.controller.current_index == 0


def test_a_moved_cursor_returns_to_the_proposed_split_before_it_is_accepted(window):
    session, doubt = window.session, select_doubt(window, "weak join")
    session.set_cursor(doubt.position + 3)
    user.press_keys(window, "A")
    assert session.cursor == doubt.position and not session.history.done


def test_selected_doubts_are_accepted_as_previewed_in_one_step(window):
    session, view, before = window.session, window.workspace.get_view("review"), window.session.map
    user.click_row(view.table_widget, 0)
    user.click_row(view.table_widget, 1, Qt.KeyboardModifier.ShiftModifier)
    user.press_keys(window, "A")
    dialog = user.get_active_dialog(BulkDecisionDialog)
    expected = dialog.preview.outcome.result
    assert "Score: +" in dialog.outcome_label.text() and session.map is before
    user.click_button(dialog.ok_button)
    assert_same_map(session.map, expected)
    assert len(session.map.reviews) == 2 and len(session.history.done) == 1


def test_a_filtered_set_is_rejected(window):
    view = window.workspace.get_view("review")
    view.filter_box.setCurrentText("possible join")
    view.chance_box.setCurrentText("≥ 90%")
    assert get_queue_rows(window) == ["possible join"]
    user.click_button(view.bulk_button)
    dialog = user.get_active_dialog(BulkDecisionDialog)
    dialog.decision_box.setCurrentText("Reject")
    user.wait_until_idle()
    user.click_button(dialog.ok_button)
    assert list(window.session.map.reviews.values()) == ["rejected"]


@pytest.mark.parametrize("kind", ["possible join", "weak join"])
def test_join_and_bands_show_the_two_sides_of_a_doubt(window, kind):
    window.session.set_partner(max(window.session.map.groups))
    select_doubt(window, kind)
    editor = user.open_tab(window, "join")
    evidence, map = editor.evidence_panel.evidence, window.session.map
    sides = [set(map.placements.item[rows]) for rows in find_doubt_sides(map, window.session.doubt)]
    assert "Consensus bands:" in evidence.text and "Rival partners" in evidence.text
    assert editor.merge_button.isEnabled() == (kind == "possible join")
    assert (float(evidence.table["Sulston"][0]) < 1e-6) == (kind == "possible join")
    bands = user.open_tab(window, "bands")
    first, second = (name for name in map.items[bands.gel.items[1:3]])
    assert bands.gel.items[1] in sides[0] and bands.gel.items[2] in sides[1]
    assert bands.explanation.text().startswith(f"{first} and {second}")


def test_a_project_reopens_where_it_was_left(window, monkeypatch):
    session, rows = window.session, get_queue_rows(window)
    user.press_keys(window, "N", "+", "+")
    group, span = session.group, session.span
    user.press_keys(window, "Ctrl+W")
    monkeypatch.setattr(type(session), "_set_analyzer", lambda *_: None)
    user.click_button(window.start_page.recent_buttons[0])
    assert session.group == group and session.span == pytest.approx(span)
    assert not session.has_analyzer and get_queue_rows(window) == rows
