"""The views of an alignment map, driven by mouse and keyboard events."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from tests.ui.gui_driver import (
    click_button,
    click_plot,
    click_row,
    delete_objects,
    drag_plot,
    open_view,
    wait_until_idle,
)
from ui.methods.optical.alignment import AlignmentView
from ui.methods.optical.copy_number import CopyNumberView
from ui.methods.optical.filter_panel import FilterPanel
from ui.methods.optical.significance import SignificanceView
from ui.widgets.application import get_application
from ui.widgets.settings_form import SettingsForm
from workbench.compute.jobs import Job
from workbench.core.charts import Chart
from workbench.maps.tables import count_items
from workbench.methods.optical.review.alignment import diagnostics
from workbench.methods.optical.review.alignment.figures import FIGURES
from workbench.methods.optical.settings import AlignSettings


def send_key(widget, key):
    QTest.keyClick(widget, key)
    wait_until_idle()


def test_alternative_placement_is_shown_and_chosen(project):
    with open_view(AlignmentView, project) as view:
        session = view.session
        assert "Select a molecule" in view.message
        current_row, alternative_row = session.analyzer.find_doubts(session.map, Job())[0].rows
        session.select_rows([current_row])
        wait_until_idle()
        matched = session.map.placements.extra["matched_sites"][current_row]
        assert len(view.get_table()["start"]) == matched - 1
        assert not view.choose_button.isVisible()
        send_key(view.placement_selector, Qt.Key.Key_Down)
        assert session.rows.tolist() == [alternative_row]
        click_button(view.choose_button)
        assert session.map.placements.rank[alternative_row] == 0
        assert "in use" in view.placement_selector.currentText()
        assert not view.grab().isNull()


def test_clicking_a_segment_or_point_navigates_to_its_region(project, sample):
    with open_view(CopyNumberView, project) as view:
        revealed = []
        view.session.reveal_requested.connect(lambda *span: revealed.append(span))
        click_row(view.segment_table, 1)
        variant = sample.variants[1]
        assert view.session.group == variant.group
        assert revealed[-1][0] < variant.place < variant.end < revealed[-1][1]
        click_plot(view.copy_axes, 3, 2)
        assert view.session.group == 0
        assert revealed[-1][0] < 3e6 < revealed[-1][1]
        send_key(view.scope, Qt.Key.Key_Down)
        assert view.data.charts.bounds.tolist() == [0, 6]


def test_point_selection_and_specificity_slider(project):
    with open_view(SignificanceView, project) as view:
        session, before = view.session, count_items(project.map())["placed"]
        points = view.result.series[0]
        top = np.argmax(points.y)
        click_plot(view.plot.axes, np.log10(points.x[top]), points.y[top])
        assert session.selected_items.tolist() == [points.items[top]]
        assert not view.apply_button.isEnabled()
        send_key(view.slider, Qt.Key.Key_End)
        pass_count = len(view.result.series[0].x)
        assert pass_count < before
        assert view.threshold_label.text() == f"99.9999%: {pass_count:,} pass"
        click_button(view.apply_button)
        assert (count_items(session.map)["placed"], session.map.threshold) == (pass_count, 6)


def test_every_figure_and_table_is_drawn(project, monkeypatch):
    monkeypatch.setattr(diagnostics, "MAX_REALIGNED_COUNT", 100)
    monkeypatch.setattr(diagnostics, "RATE_MOLECULE_COUNT", 400)
    with open_view(SignificanceView, project) as view:
        captions = set()
        for _ in FIGURES:
            assert not view.message, view.figure_selector.currentText()
            drawn = (
                view.result.series[0].y
                if isinstance(view.result, Chart)
                else view.get_table()["% at 99%"]
            )
            assert np.isfinite(drawn).sum() > 1
            assert not view.grab().isNull()
            captions.add(view.caption.text())
            send_key(view.figure_selector, Qt.Key.Key_Down)
        assert len(captions) == len(FIGURES) - 2


def test_a_limit_is_dragged_on_its_histogram(sample):
    get_application()
    form = SettingsForm(AlignSettings)
    panel = FilterPanel(form)
    panel.resize(700, 300)
    panel.show()
    panel.show_datasets([sample.molecules, sample.reference])
    wait_until_idle()
    drag_plot(panel.axes["least_kb"], (0, 50), (200, 50))
    min_kb = form.get_settings().least_kb
    assert 190 < min_kb < 210
    pass_count = np.count_nonzero(sample.molecules.lengths >= min_kb * 1000)
    assert panel.summary.text().startswith(f"{pass_count:,} of 2,000 molecules")
    delete_objects(panel, form)
