"""Layout, colouring and tooltips of the contig view."""

import numpy as np
import pytest
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QHelpEvent, QTextDocumentFragment
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QToolTip

from tests.ui import gui_driver as user
from ui.views.contig import lanes, view
from ui.views.contig.layout import pack_lanes
from ui.widgets.figure_style import FigureStyle, use_figure_style


def pack_lanes_reference(start, end):
    ends, assigned = [], []
    for item_start, item_end in zip(start, end, strict=True):
        lane = next(
            (lane for lane, lane_end in enumerate(ends) if lane_end < item_start), len(ends)
        )
        ends[lane : lane + 1] = [item_end]
        assigned.append(lane)
    return assigned


@pytest.mark.parametrize("count", [0, 1, 500])
def test_pack_lanes_matches_reference(count):
    rng = np.random.default_rng(count)
    start = np.sort(rng.integers(0, 300, count)).astype(float)
    end = start + rng.integers(0, 20, count)
    assert pack_lanes(start, end).tolist() == pack_lanes_reference(start, end)


@use_figure_style(FigureStyle(labels=False))
def test_rasterized_items_match_bars(window, monkeypatch):
    canvas = window.workspace.contig_view.canvas
    points = [user.get_item_centre(canvas, row) for row in canvas.group_layout.rows]
    bars = canvas.grab().toImage()
    monkeypatch.setattr(lanes, "MAX_BARS", 10)
    image = canvas.grab().toImage()
    assert image != bars
    assert [image.pixel(point) for point in points] == [bars.pixel(point) for point in points]


@pytest.mark.parametrize("eager", [0, 10_000])
def test_colouring_by_plate_has_a_legend(project_path, tmp_path, monkeypatch, eager):
    monkeypatch.setattr(view, "MAX_EAGER_ITEMS", eager)
    with user.open_window(project_path, tmp_path) as window:
        contig_view = window.workspace.contig_view
        user.click_button(contig_view.colouring_box)
        entries = contig_view.colouring_box.view()
        QTest.keyClicks(entries, "Plate")
        QTest.keyClick(entries, Qt.Key.Key_Return)
        user.wait_until_idle()
        assert "b0001" in [entry.text for entry in contig_view.legend.content[1]]


def test_tooltip_describes_clone(window):
    canvas, map = window.workspace.contig_view.canvas, window.session.map
    row = map.rows(window.session.group)[7]
    user.click_item(window, row)
    user.press_keys(window, "T")
    user.submit_text("<u>faint</u>")
    point = user.get_item_centre(canvas, row)
    QApplication.sendEvent(
        canvas, QHelpEvent(QEvent.Type.ToolTip, point, canvas.mapToGlobal(point))
    )
    lines = QTextDocumentFragment.fromHtml(QToolTip.text()).toPlainText().splitlines()
    QToolTip.hideText()
    assert (lines[0], lines[-1]) == (map.names(np.array([row]))[0], "Remark: <u>faint</u>")
