"""Write a map, its settings and its curation as one self-contained HTML file."""

import base64
import html
from collections.abc import Callable, Iterator
from functools import partial
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import NamedTuple

from PySide6.QtCore import QObject
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QWidget

from ui.output import figures
from ui.session import Session
from ui.views.contig.colouring import compute_colouring
from ui.views.contig.drawing import ContigDrawing
from ui.views.contig.layout import GroupLayout, compute_group_layout
from ui.widgets.background import call_later
from ui.widgets.chart import ChartPlot
from ui.widgets.formatting import (
    create_column_formatter,
    format_cell,
    format_heading,
    format_probability,
    format_with_nouns,
)
from workbench.compute.jobs import Job
from workbench.core.array_types import AnyArray
from workbench.core.charts import Chart, Columns
from workbench.maps.doubts import select_open_doubts
from workbench.maps.history import History
from workbench.maps.model import Map
from workbench.maps.tables import build_groups_table
from workbench.plugins.registry import load_method
from workbench.project.project import Project
from workbench.services import provenance_tables
from workbench.services.build_map import summary
from workbench.services.map_summary import build_summary_table, format_unit
from workbench.services.output_guard import OutputGuard

# Keep the report short enough to read.
MAX_DRAWN_GROUPS, MAX_TABLE_ROWS, MAX_GROUP_ROWS = 4, 50, 500
DOTS_PER_INCH = 200
CHART_SIZE = figures.FigureSize(190, 60)
HEADER_HEIGHT_MM, LANE_HEIGHT_MM, MAX_HEIGHT_MM = 30, 4, 65  # of a group's figure
MAX_NOWRAP_LENGTH = 22  # characters; a column of shorter cells is not wrapped
DOUBT_HEADINGS = {"chance": "doubt_is_real", "at_stake": "affected"}
PROBABILITY_COLUMNS = "doubt_is_real", "weakest_join", "all_joins_right"


class ReportSection(NamedTuple):
    title: str
    table: Columns | None = None
    max_rows: int | None = None
    figures: tuple[GroupLayout | Chart, ...] = ()
    empty_text: str = ""  # shown for an empty section, which is otherwise omitted


class ReportWriter(QObject):
    """Collects in the background, renders one figure per event loop iteration, then writes."""

    def __init__(
        self, session: Session, path: Path, on_done: Callable[[], object], force: bool = False
    ) -> None:
        super().__init__(session)
        self._session = session
        self._path = path
        self._on_done = on_done
        self._history = session.history
        project = session.project
        self._guard = OutputGuard(project, force)
        self._images: dict[int, QImage] = {}  # by the `id` of the layout or chart

        def collect_sections(job: Job) -> list[ReportSection]:
            self._guard.check_destination(path)
            return _collect_sections(project, self._history, job)

        session.run_job("Making the report", collect_sections, self._set_sections)

    def _set_sections(self, sections: list[ReportSection]) -> None:
        self._sections = sections
        self._render_next_figure(source for section in sections for source in section.figures)

    def _render_next_figure(self, sources: Iterator[GroupLayout | Chart]) -> None:
        if (source := next(sources, None)) is None:
            self._session.run_job("Writing the report", self._write_html, self._finish_report)
            return
        with figures.create_print_widget(partial(_create_figure_widget, source)) as widget:
            self._images[id(source)] = figures.render_image(
                widget, _compute_figure_size(source), DOTS_PER_INCH
            )
        call_later(self, lambda: self._render_next_figure(sources))

    def _write_html(self, _: Job) -> None:
        map = self._history.map
        bodies = [
            (section, body)
            for section in self._sections
            if (body := _format_section(section, self._images))
        ]
        links = (
            f'<a href="#{_format_anchor(section)}">{section.title}</a>' for section, _ in bodies
        )
        page = Template(
            (files("resources") / "report.html").read_text(encoding="utf-8")
        ).substitute(
            title=html.escape(map.name),
            summary=html.escape(f"{load_method(map.method).title}: {summary(map)}."),
            contents="\n".join(links),
            sections="\n".join(body for _, body in bodies),
        )
        with self._guard.stage_file(self._path) as staged_path:
            figures.write_figure(staged_path, page.encode)

    def _finish_report(self, _: None) -> None:
        self._on_done()
        self.deleteLater()


def _collect_sections(project: Project, history: History, job: Job) -> list[ReportSection]:
    map, method = history.map, load_method(history.map.method)
    analyzer, rows_by_group = project.get_analyzer(map), map.get_rows_by_group()
    largest = sorted(rows_by_group, key=lambda group: -len(rows_by_group[group]))[:MAX_DRAWN_GROUPS]
    layouts = [
        compute_group_layout(map, key, analyzer.get_group_scores(map, key)) for key in largest
    ]
    charts = analyzer.build_charts(map, job)
    if map.threshold is not None:
        charts = [analyzer.compute_threshold_profile(map, job).build_chart(map.threshold), *charts]
    doubts = select_open_doubts(map, analyzer.find_doubts(map, job))
    doubt_columns = {
        DOUBT_HEADINGS.get(name, name): values
        for name, values in provenance_tables.build_doubts_table(map, doubts, map.reviews).items()
    }
    map_title = "The largest {group}s" if len(rows_by_group) > MAX_DRAWN_GROUPS else "The map"
    return [
        ReportSection("Summary", build_summary_table(project.maps, map)),
        ReportSection(format_with_nouns(method, map_title), figures=tuple(layouts)),
        ReportSection(
            format_with_nouns(method, "{Group}s"),
            _build_group_table(analyzer.rescore_map(map, job)),
            MAX_GROUP_ROWS,
        ),
        ReportSection(
            "Open doubts", doubt_columns, MAX_TABLE_ROWS, empty_text="No doubts are open."
        ),
        ReportSection(
            "Curation history",
            provenance_tables.build_history_table(history),
            empty_text="No edits were made.",
        ),
        ReportSection("Verdicts", provenance_tables.build_constraints_table(map)),
        ReportSection("Remarks", provenance_tables.build_remarks_table(map)),
        *(
            ReportSection(*entry, MAX_TABLE_ROWS)
            for entry in analyzer.build_tables(map, job).items()
        ),
        ReportSection("Diagnostics", figures=tuple(charts)),
        ReportSection(
            "Data and settings",
            provenance_tables.build_provenance_table(map, project.datasets_of(map)),
        ),
    ]


def _build_group_table(map: Map) -> Columns:
    """Return the table of groups, with the method's nouns and units in the headings."""
    headings = {
        "group": "name",
        "items": f"{load_method(map.method).item_noun}s",
        "length": f"length ({format_unit(map.unit)})",
        "confidence": "all_joins_right",
        "length_kb": "" if map.unit == "bp" else "length (kb)",
    }
    columns = {headings.get(name, name): values for name, values in build_groups_table(map).items()}
    return {name: values for name, values in columns.items() if name}


def _compute_figure_size(source: GroupLayout | Chart) -> figures.FigureSize:
    if isinstance(source, Chart):
        return CHART_SIZE
    height = HEADER_HEIGHT_MM + LANE_HEIGHT_MM * (len(source.tracks) - 1 + source.lane_count)
    return figures.FigureSize(CHART_SIZE.width, min(max(height, 35), MAX_HEIGHT_MM))


def _create_figure_widget(source: GroupLayout | Chart) -> QWidget:
    if isinstance(source, Chart):
        return ChartPlot(source)
    drawing = ContigDrawing()
    drawing.set_group_layout(source, compute_colouring(source))
    drawing.left, drawing.right = drawing.get_full_span()
    return drawing


def _format_section(section: ReportSection, images: dict[int, QImage]) -> str:
    parts = [_format_figure(source, images[id(source)]) for source in section.figures]
    if section.table:
        parts.append(_format_table(section.table, section.max_rows))
    body = "\n".join(filter(None, parts)) or (section.empty_text and f"<p>{section.empty_text}</p>")
    return body and f'<h2 id="{_format_anchor(section)}">{html.escape(section.title)}</h2>\n{body}'


def _format_anchor(section: ReportSection) -> str:
    return section.title.lower().replace(" ", "-")


def _format_figure(source: GroupLayout | Chart, image: QImage) -> str:
    if isinstance(source, Chart):
        name, caption = source.title, source.caption
    else:
        group = source.map.groups[source.group]
        name, caption = group.name, group.remark
    data = base64.b64encode(figures.encode_png(image)).decode()
    return (
        f'<figure><img alt="{html.escape(name)}" src="data:image/png;base64,{data}">'
        f"<figcaption>{html.escape(caption)}</figcaption></figure>"
    )


def _format_cells(name: str, values: AnyArray) -> list[str]:
    default_formatter = create_column_formatter(values) if values.dtype.kind == "f" else format_cell
    return list(
        map(format_probability if name in PROBABILITY_COLUMNS else default_formatter, values)
    )


def _choose_css_class(values: AnyArray, cells: list[str]) -> str:
    if values.dtype.kind in "iuf":
        return "number"
    return "short" if max(map(len, cells)) <= MAX_NOWRAP_LENGTH else "long"


def _format_table(table: Columns, max_rows: int | None) -> str:
    """Return `table` as HTML, without its blank columns."""
    row_count = len(next(iter(table.values())))
    columns = {name: _format_cells(name, values[:max_rows]) for name, values in table.items()}
    columns = {name: cells for name, cells in columns.items() if any(cells)}
    attributes = [
        f' class="{_choose_css_class(table[name], cells)}"' for name, cells in columns.items()
    ]

    def format_row(tag: str, cells: tuple[str, ...]) -> str:
        pairs = zip(attributes, map(html.escape, cells), strict=True)
        return (
            f"<tr>{''.join(f'<{tag}{attribute}>{cell}</{tag}>' for attribute, cell in pairs)}</tr>"
        )

    lines = [format_row("th", tuple(map(format_heading, columns)))]
    lines += [format_row("td", cells) for cells in zip(*columns.values(), strict=True)]
    truncated = max_rows is not None and row_count > max_rows
    note = f'<p class="note">The first {max_rows:,} of {row_count:,}.</p>' if truncated else ""
    return "\n".join(["<table>", *lines, "</table>", note]) if row_count else ""
