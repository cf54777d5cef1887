import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt

from tests.methods.probes.libraries import FLAWED_LIBRARY, MARKER_LIBRARY, simulate_library
from tests.ui import gui_driver as user
from ui.methods.probes.matrix import FALSE_HIT, MISSED_HIT, HybridizationMatrixView
from ui.methods.probes.pair import ProbePairView
from ui.views.registry import get_evidence_views
from workbench.maps import edits
from workbench.project.project import Project
from workbench.services.simulate import simulate


def create_project(directory, simulated):
    project = Project(directory / "p.cwb", create=True)
    project.add(simulated.datasets, [simulated.map])
    return project


def select_rows(view, rows):
    view.session.select_rows(rows)
    user.wait_until_idle()


def test_the_matrix_marks_errors_and_a_misplaced_clone(tmp_path):
    with (
        create_project(tmp_path, simulate_library()) as project,
        user.open_view(HybridizationMatrixView, project) as view,
    ):
        session, axes = view.session, view.plot.axes
        select_rows(view, session.map.rows(0)[[100]])
        assert len(view.matrix.rows) == 25
        marked = view.matrix.kinds >= FALSE_HIT
        assert 0.04 < (view.matrix.kinds == MISSED_HIT).mean() < 0.1
        assert len(view.get_table()["probe"]) == marked.sum()
        assert "wrong with a chance of" in axes.tooltip_callback(QPointF(3.5, 3.5))
        third = view.matrix.rows[3]
        user.click_plot(axes, 50, 3.5, Qt.KeyboardModifier.ControlModifier)
        assert session.rows.tolist() == [session.map.rows(0)[100], third]
        session.apply_edit(lambda map: edits.move(map, np.array([third]), 6.0, 0))
        select_rows(view, [third])
        marks = (view.matrix.kinds >= FALSE_HIT).sum(axis=1)
        assert view.matrix.rows[marks.argmax()] == third
        assert marks.max() > 2.5 * np.median(marks)


def test_a_pair_shows_its_probes_and_its_overlap(tmp_path):
    simulated = simulate_library(**FLAWED_LIBRARY)
    with (
        create_project(tmp_path, simulated) as project,
        user.open_view(ProbePairView, project) as view,
    ):
        assert "Select a clone" in view.message
        select_rows(view, simulated.map.rows(0)[[40, 44]])
        _, low, high = view.pair.comparison.overlap
        assert low - 0.1 < view.pair.mapped_overlap < high + 0.1
        assert "hits both" in view.agreement.tooltip_callback(QPointF(0.5, 0))
        assert len(view.get_table()["probe"]) == view.pair.comparison.counts.sum()
        select_rows(view, simulated.map.rows(0)[[40]])
        assert "over 99.9%" in view.explanation_label.text()
        select_rows(view, np.flatnonzero(simulated.map.placements.flaw == "failed")[:1])
        assert "are usual" in view.message


@pytest.mark.parametrize("kind", ["markers", "both"])
def test_every_view_opens_in_the_window(tmp_path, kind):
    simulated = (
        simulate_library("sts", **MARKER_LIBRARY)
        if kind == "markers"
        else simulate_library("oligo-bands", genome_mb=2.5)
    )
    create_project(tmp_path, simulated).close()
    with user.open_window(tmp_path / "p.cwb", tmp_path) as window:
        select_rows(window, simulated.map.rows(0)[5:7])
        for view in get_evidence_views(window.session):
            shown = user.open_tab(window, view.name)
            assert not shown.message or view.name in ("join", "compare"), view.name
        assert not user.get_error_messages(window)


def test_the_threshold_is_dragged_on_the_histogram(tmp_path):
    (table,) = simulate("oligo", tmp_path / "set", {"genome_mb": 0.2, "intensities": True})
    with user.open_window(None, tmp_path) as window:
        user.press_keys(window, "Ctrl+I")
        user.submit_text(table)
        import_dialog = user.get_active_dialog()
        (page,) = import_dialog.pages
        proposed = page.imported.datasets[0]
        assert 250 < proposed.signal_threshold < 350
        user.drag_plot(page.panel.plot.axes, (proposed.signal_threshold, 1), (800, 1))
        dragged = page.imported.datasets[0]
        assert dragged.signal_threshold == pytest.approx(800, abs=15)
        assert len(dragged.call) < 0.8 * len(proposed.call)
        import_dialog.reject()
