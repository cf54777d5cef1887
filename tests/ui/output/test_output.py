"""Figures, tables and the report, from the window and from the command line."""

import os
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner
from PySide6.QtGui import QColor, QImage

from tests.ui import gui_driver as user
from ui.output import figures
from ui.widgets import theme
from workbench.cli.main import root_command
from workbench.io.tables import read_rows
from workbench.maps import edits
from workbench.project.project import Project

MARKUP = '<b>x</b> & <script>alert("1")</script>'


def run_cli(*arguments):
    return CliRunner().invoke(
        root_command, [str(argument) for argument in arguments], catch_exceptions=False
    )


def read_svg_texts(path):
    return [
        element.text for element in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")
    ]


def test_every_view_with_a_figure_draws_it_in_every_format(window, tmp_path):
    user.press_keys(window, "Space")
    drawn, size = [], figures.FigureSize(120, 60)
    for name in ["contig", *window.workspace.docks]:
        window.workspace.raise_view(name)
        user.wait_until_idle()
        view = window.workspace.get_view(name)
        if figure := view.get_figure():
            before = figure.size()
            for path in (tmp_path / f"{name}{suffix}" for suffix in figures.FIGURE_SUFFIXES):
                figures.write_figure(path, figures.render_figure(figure, size, path))
            image = QImage(tmp_path / f"{name}.png")
            assert image.width() == pytest.approx(120 / 25.4 * 300, abs=2)
            assert len({image.pixel(x, y) for x in range(0, 1400, 7) for y in range(0, 700, 7)}) > 3
            assert read_svg_texts(tmp_path / f"{name}.svg")
            assert (tmp_path / f"{name}.pdf").read_bytes().startswith(b"%PDF")
            assert figure.size() == before
            drawn.append(name)
    assert {"contig", "bands", "graph", "heat-map", "join", "threshold", "compare"} <= set(drawn)


def test_dark_theme_figure_has_white_background(window, tmp_path):
    user.trigger_menu_action(window, "View", "Theme", "Dark")
    try:
        user.open_tab(window, "threshold")
        user.trigger_menu_action(window, "File", "Export", "Figure")
        prompt = user.get_active_dialog()
        prompt.view_box.setCurrentText("Threshold")
        user.click_button(prompt.ok_button)
        user.submit_text(tmp_path / "scores")
        assert QImage(tmp_path / "scores.png").pixelColor(2, 2) == QColor("white")
        plot = window.workspace.get_view("threshold").plot
        assert plot.grab().toImage().pixelColor(2, 2) == QColor(theme.DARK.background)
    finally:
        user.trigger_menu_action(window, "View", "Theme", "Light")


def test_visible_table_exports_to_xlsx(window, tmp_path):
    user.trigger_menu_action(window, "File", "Export", "Table of a view", "Review")
    user.submit_text(tmp_path / "doubts")
    header, *rows = read_rows(tmp_path / "doubts.xlsx")
    explanations = [
        doubt.why for doubt in window.workspace.get_view("review").controller.listing.doubts
    ]
    assert [row.cells[header.cells.index("why")] for row in rows] == explanations


class ParsedReport(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags = set()
        self.sources = []
        self.text = ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_report_is_self_contained_and_escapes_text(window, tmp_path):
    user.press_keys(window, "F2")
    user.submit_text(MARKUP)
    user.press_keys(window, "Shift+T")
    user.submit_text("</figcaption><i>$title")
    user.trigger_menu_action(window, "File", "Export", "Report")
    user.submit_text(tmp_path / "report")
    page = ParsedReport(tmp_path / "report.html")
    assert f"to {MARKUP}" in page.text and "</figcaption><i>$title" in page.text
    assert "Threshold in use" in page.text
    assert not page.tags & {"b", "i", "script", "link"}
    assert len(page.sources) > 4 and all(
        source.startswith(("data:", "#")) for source in page.sources
    )
    assert "Length (CB units)" in page.text


def test_a_figure_needs_no_display(project_path, tmp_path):
    with Project(project_path) as project:
        project.edit(project.map(), edits.rename(project.map(), 0, MARKUP))
    environment = {k: v for k, v in os.environ.items() if "DISPLAY" not in k and "QT_" not in k}
    command = [sys.executable, "-c", "from workbench.cli.main import main; main()", "figure"]
    out = tmp_path / "compared.svg"
    process = subprocess.run(
        [
            *command,
            project_path,
            out,
            "--view",
            "compare",
            "--group",
            MARKUP,
            "--choose",
            "this contig",
        ],
        env=environment,
        capture_output=True,
        text=True,
    )
    assert (process.returncode, process.stderr) == (0, "")
    assert any(MARKUP in text for text in read_svg_texts(out))


def test_tables_and_reports_from_the_command_line(project_path, tmp_path):
    run_cli("table", project_path, tmp_path / "t.tsv", "--view", "items", "--choose", "singletons")
    map = Project(project_path, read_only=True).map()
    listed = {row.cells[0] for row in read_rows(tmp_path / "t.tsv")} - {"name"}
    assert listed and listed == set(map.items[map.placements.group < 0].tolist())
    assert run_cli("report", project_path, tmp_path / "r.html").exit_code == 0
    assert map.name in ParsedReport(tmp_path / "r.html").text


@pytest.mark.parametrize(
    ("out", "options", "cause"),
    [
        ("f.png", ["--view", "gel"], "Choose from: contig;"),
        ("f.png", ["--group", "ctg99"], 'no contig "ctg99"'),
        ("f.png", ["--view", "graph"], "Select a clone"),
        ("f.png", ["--view", "history"], "No edits yet"),
        ("f.jpg", [], "not as f.jpg"),
        ("practice.cwb", [], "is the project itself"),
    ],
)
def test_invalid_figure_request_reports_cause(project_path, tmp_path, out, options, cause):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = run_cli("figure", project_path, tmp_path / out, *options)
    assert result.exit_code == 1 and cause in result.output
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
