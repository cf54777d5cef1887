import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest

from tests.methods.markers.factories import attach_true_map, create_project, simulate_cross
from tests.ui.gui_driver import (
    LEFT_BUTTON,
    NO_MODIFIER,
    click_button,
    click_plot,
    open_view,
    open_window,
    to_pixel,
    wait_until_idle,
)
from ui.methods.markers.genotypes import GenotypeView
from ui.methods.markers.group_chart import GroupChart
from ui.methods.markers.individuals import IndividualsView
from ui.methods.markers.positions import PositionsView
from ui.methods.markers.recombination import RecombinationMap
from ui.widgets import theme
from workbench.methods.markers.datasets import MISSING, A
from workbench.services.export_map import export
from workbench.services.import_files import read_files


@pytest.fixture
def project(tmp_path):
    with create_project(tmp_path, attach_true_map(simulate_cross(swapped=0.5))) as project:
        yield project


def select_next_option(choice):
    QTest.keyClick(choice, Qt.Key.Key_Down)
    wait_until_idle()


def test_genotypes_are_corrected_described_and_selected(project):
    with open_view(GenotypeView, project, (1000, 900)) as view:
        axes, genotypes, columns = view.plot.axes, view.genotypes, np.arange(2, 40)
        gaps = (genotypes.get_raw_calls(columns) == MISSING) & (
            genotypes.get_corrected_calls(columns) == A
        )
        column, row = np.argwhere(gaps[:, 5:])[0] + [2.5, 5.5]

        def get_cell_colour():
            return view.plot.grab().toImage().pixelColor(to_pixel(axes, column, row)).name()

        assert get_cell_colour() == theme.get_colours().background
        select_next_option(view.mode_choice)
        assert get_cell_colour() == theme.get_colours().get_series_colour(4)
        assert "Called: missing. Likeliest: A." in axes.tooltip_callback(QPointF(column, row))
        click_plot(axes, column, row)
        assert view.session.rows.tolist() == [project.map().rows(0)[int(column)]]
        select_next_option(view.individuals_choice)
        assert 0 < len(view.genotypes.individuals) < 150


def test_heat_map_shows_lods_and_fractions(project):
    with open_view(RecombinationMap, project) as view:
        view.session.select_rows(project.map().rows(0)[[30]])
        wait_until_idle()
        table = view.get_table()
        assert np.corrcoef(table["score"], table["fraction"])[0, 1] < -0.8
        assert "recombination fraction 0." in view.plot.axes.tooltip_callback(QPointF(1.5, 6.5))
        click_plot(view.plot.axes, 1.5, 6.5)
        assert len(view.session.rows) == 2


def test_a_click_in_the_chart_selects_a_bin(project):
    with open_view(GroupChart, project) as view:
        click_plot(view.plot.axes, 1.2, 40)
        placements, rows = project.map().placements, view.session.rows
        assert view.session.group == 1
        assert (
            len(set(placements.move_group_id[rows])) == 1
            and abs(placements.start[rows[0]] - 40) < 6
        )
        assert not view.grab().isNull()


def test_positions_are_plotted_or_requested(project, tmp_path):
    with open_view(PositionsView, project) as view:
        row = project.map().rows(0)[-1]
        click_plot(
            view.plot.axes, project.datasets[0].bp[row] / 1e6, project.map().placements.start[row]
        )
        assert project.map().placements.start[view.session.rows] == pytest.approx(
            project.map().get_extent(0)[1], abs=2
        )
    (tmp_path / "bare").mkdir()
    with (
        create_project(tmp_path / "bare", simulate_cross().data) as bare,
        open_view(PositionsView, bare) as view,
    ):
        assert "gives no positions" in view.message


def test_individual_is_excluded_and_included_again(project):
    with open_view(IndividualsView, project) as view:
        cell = view.table_widget.visualRect(view.table_widget.model().index(2, 0)).center()
        QTest.mouseClick(view.table_widget.viewport(), LEFT_BUTTON, NO_MODIFIER, cell)
        assert not view.include_button.isEnabled()
        click_button(view.exclude_button)
        assert view.table_widget.get_columns()["set aside"][2] == "set aside by you"
        click_button(view.include_button)
        assert (view.table_widget.get_columns()["set aside"] == "").all()


def test_every_view_of_the_window_opens_on_a_built_and_on_an_imported_map(project, tmp_path):
    export(project, project.map(), tmp_path / "old.mct")
    imported = read_files([tmp_path / "old.mct"])
    project.add(imported.datasets, imported.maps)
    project.close()
    with open_window(project.path, tmp_path) as window:
        for map in window.session.project.maps:
            window.session.show_map(map)
            wait_until_idle()
            window.session.select_rows(map.rows(0)[:2])
            for name in list(window.workspace.docks):
                window.workspace.raise_view(name)
                wait_until_idle()
                assert "fault" not in getattr(window.workspace.get_view(name), "message", "")
        assert not window.notices.visible_notices
