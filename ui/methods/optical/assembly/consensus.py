"""The consensus map at one position, above the molecules that form it."""

from ui.methods.optical.base import OpticalAssemblyView
from ui.methods.optical.stack_plot import StackPlot
from ui.session import Session, SessionChange
from ui.views.base import View
from ui.widgets import theme
from ui.widgets.controls import ElidedLabel
from ui.widgets.legend import LegendEntry
from workbench.methods.optical.review.stacks import (
    DISPLACED,
    MATCHED,
    UNMATCHED,
    MoleculeStack,
)

HINT_TEXT = (
    "Click in the contig for another place. The more molecules show a site, the taller it is."
)


class OpticalConsensusView(OpticalAssemblyView):
    name, title = "consensus", "Consensus"
    observed_changes = View.observed_changes | SessionChange.SPAN | SessionChange.DOUBT

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.plot = StackPlot()
        self._request_key: object = None
        self.controls.addWidget(ElidedLabel(HINT_TEXT, "muted"), 1)
        self.body.addWidget(self.plot)
        self.enable_context_menu(self.plot)
        self.plot.picked.connect(self._select_molecule)

    def _get_position(self) -> float:
        """Return the cursor, or else the selection, or else the middle of the visible range."""
        session, placements = self.session, self.session.map.placements
        rows = session.rows[placements.group[session.rows] == session.group]
        if session.cursor is not None:
            return session.cursor
        return float(placements.middle[rows[0]]) if len(rows) else sum(session.span) / 2

    def refresh_content(self) -> None:
        session, analyzer = self.session, self.analyzer
        map, group = session.map, session.group
        if group is None:
            self.show_placeholder("There is no contig to show.")
            return
        position = self._get_position()
        self.plot.outline_molecules(session.selected_items.tolist())
        if self.message or self._request_key != (map.id, group, map.get_revision(group), position):
            self._request_key = map.id, group, map.get_revision(group), position
            self.submit_task(
                lambda _: (analyzer.build_stack(map, group, position), map.groups[group].name),
                self._show_stack,
            )

    def _show_stack(self, result: tuple[MoleculeStack, str]) -> None:
        colours = theme.get_colours()
        keys = [LegendEntry("consensus site", colours.foreground, "line")]
        sites = {
            MATCHED: LegendEntry("matched", colours.get_series_colour(0), "line"),
            UNMATCHED: LegendEntry("false", colours.bad, "line"),
            DISPLACED: LegendEntry("not aligned here", colours.muted, "line"),
        }
        self.plot.show_stack(result[0], self.session.map.items, keys, sites, result[1])

    def _select_molecule(self, molecule: int) -> None:
        self.session.set_cursor(self._get_position())
        self.session.select_items([molecule], reveal=False)
