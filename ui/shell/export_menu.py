"""The Export menu: the map, figures, tables and the report."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QMenu

from ui.dialogs.figure import FigureDialog
from ui.output import export
from ui.output.report import ReportWriter
from ui.session import Session
from ui.shell.workspace import Workspace
from ui.views.base import View
from ui.widgets.controls import escape_mnemonics
from ui.widgets.formatting import format_with_nouns
from workbench.services.export_map import list_writers


class ExportActions:
    def __init__(self, session: Session, workspace: Workspace) -> None:
        self._session = session
        self._workspace = workspace

    def populate_menu(self, menu: QMenu) -> None:
        for writer in list_writers(self._session.map):
            prompt = partial(export.prompt_export_map, self._session, self._workspace, writer.name)
            menu.addAction(escape_mnemonics(f"{writer.title}…"), prompt)
        menu.addSeparator()
        menu.addAction("Figure…", self._prompt_save_figure)
        table_menu = QMenu("Table of a view", menu)
        menu.addMenu(table_menu)
        for view in self._workspace.get_visible_views():
            if view.has_table():
                title = format_with_nouns(self._session.method, view.title)
                table_menu.addAction(
                    escape_mnemonics(f"{title}…"), partial(self._prompt_save_table, view)
                )
        table_menu.menuAction().setEnabled(not table_menu.isEmpty())
        report_action = menu.addAction(
            "Report of the map and its curation…", self._prompt_save_report
        )
        report_action.setEnabled(self._session.has_analyzer)

    def _prompt_save_table(self, view: View) -> None:
        name = f"{self._session.map.name} {view.name}"
        export.prompt_save_table(self._session, self._workspace, name, view.get_table() or {})

    def _prompt_save_figure(self) -> None:
        views = [view for view in self._workspace.get_visible_views() if view.get_figure()]
        FigureDialog(self._workspace.window(), views).open()

    def _prompt_save_report(self) -> None:
        session = self._session

        def write_report(path: Path) -> None:
            report_written = partial(session.status_posted.emit, f"Wrote {path}")
            export.run_guarded_output(
                session,
                self._workspace,
                lambda guard, _: guard.check_destination(path),
                lambda guard: ReportWriter(session, path, report_written, guard.force),
            )

        name = f"{session.map.name} report"
        export.prompt_export_path(
            session, self._workspace, "Save the report", name, [".html"], write_report
        )
