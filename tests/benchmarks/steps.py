"""Every step that can be run on one project, taken from the program's registries."""

import logging
import os
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from shiboken6 import delete

from tests.benchmarks.cases import CASES
from tests.benchmarks.meter import Measurement, StepMeter
from ui.output import figures
from ui.output.offscreen import create_offscreen_view, get_view_classes
from ui.output.report import ReportWriter
from ui.session import Session
from ui.widgets.application import get_application, use_offscreen_platform
from ui.widgets.background import wait_until_idle
from workbench import api
from workbench.core.datasets import generate_id
from workbench.io.table_output import write_table
from workbench.services.export_map import list_writers
from workbench.services.import_files import list_readers, select_reader

SELECTED = 2  # neighbours, so that the views of one item and of a pair have something to show
READ_BACK = {  # writer: reader
    "fpc": "fpc",
    "matrix": "hybridizations",
    "rqtl": "genotypes",
    "loc": "loc",
    "mapchart": "genetic-map",
    "xmap": "xmap",
    "smap": "smap",
}


class CaseResult(NamedTuple):
    size: str
    measurements: dict[str, Measurement]
    errors: dict[str, str]


def run_case(name, scales, pattern, seed, threads):
    logging.disable(logging.WARNING)  # the notes of the readers
    use_offscreen_platform()
    get_application()
    results = []
    for scale in scales:
        with TemporaryDirectory() as directory:
            trial = CaseRunner(CASES[name], Path(directory), StepMeter(pattern), threads)
            size = trial.run_steps(scale, seed)
        results.append(CaseResult(size, trial.meter.measurements, trial.meter.errors))
    return results


class CaseRunner:
    def __init__(self, case, directory, meter, threads):
        self.case = case
        self.directory = directory
        self.meter = meter
        self.job = api.Job(threads)

    def run_steps(self, scale, seed):
        case, meter, path = self.case, self.meter, self.directory / "trial.cwb"
        files = api.simulate(case.simulation, self.directory, case.compute_changes(scale), seed)
        imports = [
            meter.run_required(_format_import_step(file), api.read, file, job=self.job)
            for file in files
        ]
        datasets = [dataset for imported in imports for dataset in imported.datasets]
        with api.Project(path, create=True) as project:
            if "anchor" in case.jobs:
                project.add(datasets, [map for imported in imports for map in imported.maps])
            map = {name: self._build_map(project, name, datasets) for name in case.jobs}[
                case.viewed_job
            ]
            project.add(maps=[map.replace(id=generate_id(), name="to compare with")])
        with meter.run_required("project open", api.Project, path) as project:
            map = project.map(map.id)
            self._review_map(project, map)
            map = self._edit_map(project, map)
            self._show_views(project, map)
            exported = self._export_map(project, map)
        for file, format in exported:
            self._import_file(file, format, f" (exported {file.stem})")
        for file, format, options in case.convert(self.directory, datasets, files):
            self._import_file(file, format, f" ({file.stem})", **options)
        return api.summary(map)

    def _build_map(self, project, name, datasets):
        step, (data, extra_inputs) = f"job {name}", self.case.jobs[name](datasets, self.directory)
        run = self.meter.run_required if name == self.case.viewed_job else self.meter.run_optional
        if name == "anchor":
            return run(step, api.anchor, project, job=self.job)
        return run(step, api.build, project, name, *data, job=self.job, **extra_inputs)

    def _review_map(self, project, map):
        self.meter.run_required("project evidence", project.get_analyzer, map)
        self.meter.run_optional("project doubts", api.doubts, project, map, self.job)

    def _edit_map(self, project, map):
        rows = _select_middle_rows(map)[:1]
        self.meter.run_required(
            "project edit", lambda: project.edit(map, api.edits.remove(map, rows))
        )
        edited = project.map(map.id)
        self.meter.run_optional(
            "project doubts after an edit", api.doubts, project, edited, self.job
        )
        self.meter.run_optional("project save", project.save)
        return edited

    def _export_map(self, project, map):
        """Export every format; return the files that a reader can import, with its name."""
        readable = []
        for writer in list_writers(map):
            path = self.directory / f"{writer.name}{writer.suffixes[0]}"
            step = f"export {writer.name}"
            self.meter.run_optional(step, api.export, project, map, path, writer.name, self.job)
            if reader := READ_BACK.get(writer.name):
                if not path.exists():
                    with suppress(api.WorkbenchError):
                        api.export(project, map, path, writer.name, self.job)
                readable += [(path, reader)] * path.exists()
        return readable

    def _import_file(self, path, format, remark, **options):
        step = f"import {format}{remark}"
        self.meter.run_optional(step, api.read, path, format=format, job=self.job, **options)

    def _show_views(self, project, map):
        for name in self._run_in_session(
            project, map, lambda s: [v.name for v in get_view_classes(s)]
        ):
            if any(
                self.meter.is_selected(f"{kind} {name}") for kind in ("view", "figure", "table")
            ):
                self._run_in_session(project, map, self._measure_view, name)
        if self.meter.is_selected("export report"):
            self._run_in_session(project, map, self._measure_report)

    def _run_in_session(self, project, map, action, *arguments):
        session, problems = Session(), []
        session.failed.connect(problems.append)
        session.show_project(project, map)
        wait_until_idle()
        result = action(session, *arguments)
        wait_until_idle()
        delete(session)
        assert not problems, problems
        return result

    def _measure_view(self, session, name):
        map, meter = session.map, self.meter
        group = map.groups[_find_largest_group(map)].name
        selected = map.names(_select_middle_rows(map))

        def draw_view():
            view = create_offscreen_view(session, name, group, list(selected))
            view.grab()
            return view

        view = meter.run_required(f"view {name}", draw_view)
        if view.message:
            meter.measurements.pop(f"view {name}", None)
            meter.errors[f"view {name}"] = view.message
            return
        if view.get_figure():
            for suffix in figures.FIGURE_SUFFIXES if name == "contig" else (".svg",):
                path = self.directory / f"figure{suffix}"
                meter.run_optional(f"figure {name} {suffix}", _save_figure, view, path)
        if view.has_table():
            path = self.directory / "table.tsv"
            meter.run_optional(f"table {name}", lambda: write_table(path, view.get_table() or {}))

    def _measure_report(self, session):
        def write_report():
            ReportWriter(session, self.directory / "report.html", lambda: None)
            wait_until_idle()

        self.meter.run_optional("export report", write_report)


def _format_import_step(path):
    return f"import {select_reader(path, list_readers()).name}"


def _find_largest_group(map):
    rows = map.get_rows_by_group()
    return max(rows, key=lambda group: len(rows[group]))


def _select_middle_rows(map):
    rows = map.rows(_find_largest_group(map))
    return rows[len(rows) // 2 :][:SELECTED]


def _save_figure(view, path):
    with figures.prepare_view_figure(view) as widget:
        figures.write_figure(path, figures.render_figure(widget, figures.FigureSize(), path))
