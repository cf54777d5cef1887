import dataclasses

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.factories import create_toy_dataset
from tests.ui.gui_driver import (
    LEFT_BUTTON,
    NO_MODIFIER,
    click_button,
    click_plot,
    delete_objects,
    open_view,
    submit_text,
    to_pixel,
    wait_until_idle,
)
from ui.dialogs.planner import PlannerWindow
from ui.methods.clones.consensus import ConsensusView
from ui.methods.clones.gel import AGAINST_FIRST, BandComparisonView
from ui.methods.clones.gel_axis import GelAxis, GelScale
from ui.methods.clones.plates import ALL_PLATES, PlateView
from ui.methods.clones.tiling import TilingView
from ui.methods.clones.views import UI
from workbench.compute.jobs import Job
from workbench.methods.clones.layout.tiling import TILING_PATH, compute_tiling_path
from workbench.methods.clones.review.band_fits import compute_band_fit


def select_rows(view, rows):
    view.session.select_rows(rows)
    wait_until_idle()


def enter_text(field, text):
    field.window().activateWindow()
    field.setFocus()
    wait_until_idle()
    field.selectAll()
    QTest.keyClicks(field, text)
    QTest.keyClick(field, Qt.Key.Key_Tab)
    wait_until_idle()


def test_the_gel_explains_the_pair_that_is_clicked(project):
    with open_view(BandComparisonView, project) as view:
        assert "Select clones" in view.message
        map, analyzer = view.session.map, view.session.analyzer
        rows = map.rows(0)[10:13]
        select_rows(view, rows[::-1])
        items = map.placements.item[rows].tolist()
        assert view.gel.items.tolist() == items
        click_plot(view.lanes.axes, 0.5, 1.5)
        assert view.explanation.text() == analyzer.explain_pair(items[1], items[2])
        band = view.gel.pairs[0].comparison.first_bands[0]
        point = QPointF(view.gel.x[view.gel.bands == band][0], 0)
        assert f"of {map.items[items[1]]}, with weight" in view.lanes.axes.tooltip_callback(point)
        table = view.get_table()
        assert len(table["band"]) == sum(len(pair.comparison.weights) for pair in view.gel.pairs)
        assert np.abs(table["band"] - table["other_band"]).max() < 20


def test_one_clone_is_shown_between_its_best_overlaps(project):
    with open_view(BandComparisonView, project) as view:
        row = view.session.map.rows(0)[30]
        select_rows(view, [row])
        assert view.gel.items[1] == view.session.map.placements.item[row]
        assert [pair.comparison.probability > 0.9 for pair in view.gel.pairs] == [True, True]


def test_the_gel_scrolls_through_any_number_of_lanes_and_zooms(project):
    with open_view(BandComparisonView, project) as view:
        map, axes = view.session.map, view.lanes.axes
        items = map.placements.item[map.rows(0)]
        select_rows(view, map.rows(0))
        position = QPointF(to_pixel(axes, 0.5, 1))
        wheel_arguments = (
            QPointF().toPoint(),
            QPointF(0, 480).toPoint(),
            Qt.MouseButton.NoButton,
            NO_MODIFIER,
        )
        wheel = QWheelEvent(
            position, position, *wheel_arguments, Qt.ScrollPhase.NoScrollPhase, False
        )
        QApplication.sendEvent(view.lanes.plot.viewport(), wheel)
        QTest.keyClick(view.lanes.scroll_bar, Qt.Key.Key_End)
        wait_until_idle()
        assert len(view.gel.items) < 12 and view.gel.items[-1] == items[-1]
        assert np.ptp(axes.viewRange()[0]) < 0.5
        view.order.setCurrentText(AGAINST_FIRST)
        wait_until_idle()
        assert view.gel.items[0] == items[0] and view.gel.items[-1] == items[-1]
        assert max(pair.comparison.probability for pair in view.gel.pairs) < 0.5


def test_gel_axis_restarts_for_each_dye(qapp):
    sizes = np.float32(np.geomspace(50, 50_000, 90))
    data = dataclasses.replace(create_toy_dataset(), bands=sizes, channel_names=("B", "G"))
    axis = GelAxis()
    axis.gel = GelScale.from_library(data)
    ((_, positions),) = axis.tickValues(0, 2, 900)
    labels = axis.tickStrings(positions, 1, 1)
    assert axis.gel.logarithmic and labels.count("1,000") == 2
    assert positions[labels.index("1,000")] == pytest.approx(axis.gel.to_position(1000, 0))


def test_the_consensus_accounts_for_every_band_and_follows_the_selection(project):
    with open_view(ConsensusView, project) as view:
        map, group, consensus, _ = view.data
        fits = [compute_band_fit(map, group, consensus, n) for n in range(len(map.rows(group)))]
        for name in ("matched", "missing", "extra"):
            assert view.get_table()[name].tolist() == [len(getattr(fit, name)) for fit in fits]
        assert view.get_table()["matched"].sum() > 8 * view.get_table()["missing"].sum() > 0
        select_rows(view, map.rows(group)[[100]])
        first = view.lanes.page.start
        assert first < 100 < view.lanes.page.stop
        lane = next(lane for lane, fit in enumerate(view.fits) if len(fit.missing))
        point = view.fits[lane].missing[0] + 1, lane
        assert "Missing from" in view.lanes.axes.tooltip_callback(QPointF(*point))
        click_plot(view.lanes.axes, *point)
        assert view.session.rows.tolist() == [map.rows(group)[first + lane]]
        QTest.mouseClick(view.hide_buried, LEFT_BUTTON, pos=QPointF(8, 8).toPoint())
        wait_until_idle()
        assert 0 < len(view.data.rows) < len(fits) / 2


def test_a_click_on_a_flawed_well_selects_its_clone_and_says_why(project):
    with open_view(PlateView, project) as view:
        wells, flaws = view.plates.wells, view.plates.flaws
        item = np.flatnonzero((flaws == "failed") & (wells.plate == view.plate))[0]
        click_plot(view.plot.axes, wells.column[item], wells.row[item])
        assert view.session.selected_items.tolist() == [item]
        assert "flagged as failed. Its lane has" in view.reason.text()
        assert view.get_table()["flagged"].sum() == np.count_nonzero(flaws != "")
        select_rows(view, view.session.map.rows_named(["b0002A01"]))
        assert wells.plate_names[view.plate] == "b0002"
        view.mode.setCurrentText(ALL_PLATES)
        click_plot(view.plot.axes, wells.column[item], wells.row[item])
        assert (
            item in view.session.selected_items and (flaws[view.session.selected_items] != "").all()
        )


def test_the_tiling_path_is_edited_undone_and_exported(project, tmp_path):
    with open_view(TilingView, project) as view:
        session, proposed = view.session, view.tiles.rows
        assert "no gaps" in view.summary.text()
        off_path = np.setdiff1d(session.map.rows(0), proposed)[:1]
        select_rows(view, off_path)
        click_button(view.add)
        assert set(view.tiles.rows) == {*proposed, *off_path}
        click_plot(
            view.plot.axes, session.map.placements.middle[view.bars.rows[7]], view.bars.lane[7]
        )
        (dropped,) = session.map.names(session.rows)
        click_button(view.remove)
        assert session.history.done[-1].text == f"Take {dropped} out of the tiling path"
        click_button(view.export)
        submit_text(tmp_path / "picks.csv")
        lines = (tmp_path / "picks.csv").read_text().splitlines()
        assert lines[0].startswith("name,plate,well,contig")
        picked = {line.split(",")[0] for line in lines[1:]}
        assert picked == set(session.map.selections[TILING_PATH]) and dropped not in picked
        enter_text(view.overlap, "60")
        click_button(view.choose)
        assert len(view.tiles.rows) > 1.3 * len(proposed)
        session.undo_edit()
        wait_until_idle()
        assert len(view.tiles.rows) == len(proposed)


def test_analyzer_reports_tiling_path_and_buried_clones(project):
    map = project.map()
    analyzer = project.get_analyzer(map)
    roles = analyzer.get_colourings(map)["Tiling path and burying"]
    assert set(map.items[roles == "tiling path"].tolist()) == set(compute_tiling_path(map))
    buried = analyzer.build_tables(map, Job(1))["Buried clones"]["name"]
    assert set() < set(map.items[roles == "buried"].tolist()) <= set(buried.tolist())


def test_an_insert_size_gives_lengths_in_kb(project):
    with open_view(TilingView, project) as view:
        next(tool for tool in UI.tools if "insert" in tool.title).run(view.session, view)
        submit_text("130 kb")
        assert np.mean(view.get_table()["end_kb"] - view.get_table()["start_kb"]) == pytest.approx(
            140, 0.15
        )


def test_the_planner_starts_from_the_map_and_follows_the_form(project, tmp_path):
    def get_figure(name):
        return next(entry.value for entry in planner.plan.figures if entry.name == name)

    with open_view(TilingView, project) as view:
        planner = PlannerWindow(view.session, view, "clones", "Plan")
        planner.show()
        planner.activateWindow()
        wait_until_idle()
        fields, clones = planner.form.fields, len(view.session.map.items)
        assert get_figure("contigs_reached") == len(view.session.map.groups)
        enter_text(fields["insert_kb"], "130")
        assert float(fields["genome_mb"].text()) == pytest.approx(5, rel=0.1)
        assert get_figure("clones") == pytest.approx(clones, rel=0.02)
        missed = get_figure("missed_rate")
        enter_text(fields["bands"], "5000")
        assert "too few" in planner.error_label.text() and not planner.save_table_button.isEnabled()
        enter_text(fields["bands"], "10")
        assert not planner.error_label.text() and get_figure("missed_rate") > missed
        click_button(planner.save_figure_button)
        submit_text(tmp_path / "plan.svg")
        assert "Lander-Waterman" in (tmp_path / "plan.svg").read_text()
        delete_objects(planner)
