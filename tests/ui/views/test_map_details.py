"""The summary, the inspector, markers, reference positions, buried clones and figure options."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest

from tests.ui import gui_driver as user
from ui.output import figures
from workbench import api
from workbench.compute.jobs import Progress
from workbench.compute.progress_steps import StepCounter

MARKED_PROJECT = """// fpc project demo
BAC : "a"
Map "ctg1" Ends Left 0
Map "ctg1" Ends Right 30
Positive_STS "m1"

BAC : "b"
Map "ctg1" Ends Left 20
Map "ctg1" Ends Right 60
Positive_STS "m1"
Positive_STS "m2"
Shotgun NONE TILE

BAC : "c"
Map "ctg2" Ends Left 0
Map "ctg2" Ends Right 30

Markerdata
Marker_STS : "m1"
Anchor_bin "3"
Anchor_pos 12.5 F

Marker_STS : "m2"
Anchor_bin "5"
Anchor_pos 2 P

Contigdata 2
Ctg2 9/4/104 18:13 Ok -1 #
Chr_remark "Chr7" Pos 0.000
"""


def test_summary_compares_with_the_previous_build(window):
    view = user.open_tab(window, "summary")
    table = view.statistics_table.get_columns()
    row = table["statistic"].tolist().index("Contigs")
    previous, current = window.session.project.maps
    assert table["value"][row] == str(len(current.groups))
    assert table["previous"][row] == str(len(previous.groups))
    assert {"merged", "split"} <= set(view.changes_table.get_columns()["change"].tolist())


def test_inspector_lists_data_and_best_matches(window):
    map, view = window.session.map, user.open_tab(window, "inspector")
    rows = map.rows(window.session.group)
    user.click_item(window, rows[20])
    fields, _, matches = view.details
    assert fields["Name"] == map.names(rows[20:21])[0]
    assert len(fields["Band values"].split()) == int(fields["Bands"])
    assert matches["best match"][0] in map.names(rows[5:35])


def test_buried_clones_can_be_hidden(window):
    view, session = window.workspace.contig_view, window.session
    buried = session.analyzer.find_buried_rows(session.map, session.group)
    view.tracks_button.menu().aboutToShow.emit()
    view.tracks_button.menu().actions()[-1].trigger()
    user.wait_until_idle()
    assert np.isin(buried, view.canvas.group_layout.rows).mean() < 0.1


def test_a_table_of_positions_is_a_reference(window, bands_file):
    session, map_id = window.session, window.session.map.id
    user.drop_files(window, bands_file.with_name("truth.tsv"))
    user.click_button(user.get_active_dialog().ok_button)
    map_axis, reference_axis = user.open_tab(window, "compare").map_axes
    assert session.map.id == map_axis.map.id == map_id and len(reference_axis.names) == 3
    box = window.workspace.contig_view.colouring_box
    assert box.findText("Chromosome in truth") > 0


def test_markers_select_their_clones_and_assign_chromosomes(tmp_path):
    (tmp_path / "demo.fpc").write_text(MARKED_PROJECT)
    with api.Project(tmp_path / "p.cwb", create=True) as project:
        project.add(*api.read(tmp_path / "demo.fpc")[:2])
    with user.open_window(tmp_path / "p.cwb", tmp_path / "preferences") as window:
        session, view = window.session, user.open_tab(window, "markers")
        markers, contigs = view.marker_table.get_columns(), view.contig_table.get_columns()
        assert markers["framework"].tolist() == [True, False]
        assert contigs["chromosome"].tolist() == ["3", "7"] and contigs["against"][0] == 1
        user.click_row(view.marker_table, 1)
        assert session.map.names(session.rows) == ("b",)
        canvas = window.workspace.contig_view.canvas
        y = int(canvas.get_items_area().top()) - 12
        x = next(x for x in range(canvas.width()) if canvas.find_label(QPoint(x, y)) == "m1")
        QTest.mouseClick(canvas, user.LEFT_BUTTON, user.NO_MODIFIER, QPoint(x + 2, y))
        assert session.map.names(session.rows) == ("a", "b")
        summary = user.open_tab(window, "tiling-path").summary.text()
        assert "45% of the map's length" in summary and "no gaps" not in summary


def render_view(view, **options):
    with figures.prepare_view_figure(view, figures.FigureOptions(**options)) as figure:
        return figures.render_image(figure, figures.FigureSize(), 100)


@pytest.mark.parametrize("name", ["contig", "consensus", "compare"])
def test_figures_omit_the_selection_and_follow_their_options(window, name):
    session = window.session
    view = window.workspace.contig_view if name == "contig" else user.open_tab(window, name)
    plain = render_view(view)
    session.select_rows(session.map.rows(session.group)[:2], reveal=False)
    user.wait_until_idle()
    assert render_view(view) == plain and len(session.rows) == 2
    assert render_view(view, legend=False) != plain
    assert render_view(view, start=5, end=60) != plain
    assert render_view(view) == plain


def test_steps_and_rounds_only_increase():
    steps = StepCounter()
    events = [("Join", 0, 2), ("Join", 2, 2), ("Place", 1, 5), ("Join", 0, 2), ("Join", 1, 2)]
    assert [steps.label_progress(Progress(*event)).stage for event in events] == [
        "Join",
        "Join",
        "Place (step 2)",
        "Join, round 2 (step 3)",
        "Join, round 2 (step 3)",
    ]
