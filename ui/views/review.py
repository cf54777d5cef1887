"""The review queue."""

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QHBoxLayout, QProgressBar, QSizePolicy, QVBoxLayout

from ui.session import Session, SessionChange
from ui.views.base import View
from ui.views.bulk_dialog import BulkDecisionDialog
from ui.views.review_controller import ReviewController
from ui.views.review_queue import EntryState
from ui.widgets.controls import (
    ChoiceBox,
    ElidedLabel,
    create_button,
    create_label,
    create_row,
    create_scroll_area,
    escape_mnemonics,
    format_tooltip,
)
from ui.widgets.formatting import format_heading, format_probability, format_with_nouns
from ui.widgets.table import TableWidget
from workbench.core.charts import Columns
from workbench.core.datasets import to_text_array
from workbench.core.formatting import format_count
from workbench.maps.bulk_decisions import DoubtFilter
from workbench.maps.doubts import Decision
from workbench.services.provenance_tables import build_doubts_table

OPEN_FILTER, ALL_FILTER = "Open doubts", "Decided ones too"
CHANCE_FILTERS = {
    "Any %": (0.0, 1.0),
    "≥ 99%": (0.99, 1.0),
    "≥ 90%": (0.9, 1.0),
    "≥ 50%": (0.5, 1.0),
    "< 50%": (0.0, np.nextafter(0.5, 0)),
}
COLUMN_TOOLTIPS = {
    "sure": "The probability that the doubt is real, so that the map should change here.",
    "affected": "About how many items are affected. Priority is this number times the probability.",
}
INTRO_MESSAGE = "The places where the map may be wrong, highest priority first. Choose one."
SEARCHING_MESSAGE = "Looking for the places where the map may be wrong."
STATE_MARKS = ("", "↷ ", "✓ ", "– ")  # indexed by EntryState
EXPLANATION_LINES = 3


class ReviewView(View):
    name, title = "review", "Review"
    observed_changes = SessionChange.EDIT
    needs_analyzer = False  # the saved queue is displayed while the analyzer loads

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.controller = controller = ReviewController(session, self)
        self.table_widget = TableWidget(COLUMN_TOOLTIPS, sortable=False, stretch_column="where")
        self.table_widget.set_formatters({"sure": format_probability})
        self.filter_box = ChoiceBox(self._apply_filter, [OPEN_FILTER, ALL_FILTER])
        self.chance_box = ChoiceBox(self._apply_filter, CHANCE_FILTERS)
        self.group_box = ChoiceBox(self._apply_filter)
        self.group_box.about_to_open.connect(self._offer_current_group)
        self._group_ids: list[int | None] = [None]  # of the options of `group_box`
        self._progress_bar = QProgressBar(textVisible=False)
        self._table_state: object = None  # the inputs from which the table was last populated
        self._filtered_map_id = ""
        for box in (self.filter_box, self.chance_box, self.group_box):
            box.setMinimumWidth(40)
            self.controls.addWidget(box)
        self.controls.addStretch()
        self.body.addWidget(self.table_widget, 1)
        self.body.addWidget(self._progress_bar)
        self.body.addLayout(self._create_decision_panel())
        self.table_widget.rows_selected.connect(lambda rows: controller.select_rows(rows.tolist()))
        controller.changed.connect(self._show_listing)
        controller.bulk_decision_requested.connect(self.prompt_bulk_decision)
        self._poll_timer = QTimer(self, interval=300, singleShot=True)
        self._poll_timer.timeout.connect(
            lambda: None if controller.listing else self._show_listing()
        )

    def _create_queue_row(self) -> QHBoxLayout:
        self.progress_label = ElidedLabel(role="muted")
        self.sort_button = create_button(
            "Sort again",
            self.controller.sort_queue,
            "Drop the answered rows, and sort by the current priorities.",
            "small",
        )
        self.bulk_button = create_button(
            "Decide all…",
            self.prompt_bulk_decision,
            "Accept or reject the selected rows, or else all that are listed, after a preview.",
            "small",
        )
        row = create_row(self.progress_label, self.sort_button, self.bulk_button)
        row.setStretch(0, 1)
        return row

    def _create_decision_panel(self) -> QVBoxLayout:
        controller = self.controller
        self.title_label = ElidedLabel(role="heading")
        self.explanation_label = create_label(wrap=True)
        self.explanation_label.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.explanation_label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        scroll_area = create_scroll_area(self.explanation_label)
        scroll_area.setFixedHeight(EXPLANATION_LINES * self.fontMetrics().lineSpacing() + 2)
        self.accept_button = create_button(
            "", lambda: controller.apply_decision(Decision.ACCEPTED), role="primary"
        )
        self.accept_button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.reject_button = create_button(
            "Reject (R)",
            lambda: controller.apply_decision(Decision.REJECTED),
            "The map stays as it is here.",
        )
        self.skip_button = create_button(
            "Skip (S)", lambda: controller.apply_decision(Decision.SKIPPED), "Leave it for later."
        )
        self.back_button = create_button(
            "Back (B)", controller.step_back, "Take back the last answer and look again."
        )
        layout = QVBoxLayout()
        layout.setContentsMargins(6, 3, 6, 5)
        layout.setSpacing(3)
        layout.addLayout(self._create_queue_row())
        layout.addWidget(self.title_label)
        layout.addWidget(scroll_area)
        layout.addWidget(self.accept_button)
        layout.addLayout(create_row(self.reject_button, self.skip_button, self.back_button))
        return layout

    def get_table(self) -> Columns | None:
        listing = self.controller.listing
        answers = self.controller.answers
        return build_doubts_table(listing.map, listing.doubts, answers) if listing else None

    def refresh_content(self) -> None:
        if self._filtered_map_id != self.session.map.id:
            self._filtered_map_id = self.session.map.id
            self.filter_box.set_options([OPEN_FILTER, ALL_FILTER], OPEN_FILTER)
            self.chance_box.set_options(CHANCE_FILTERS, next(iter(CHANCE_FILTERS)))
            self._group_ids = [None]
            self.group_box.set_options([format_with_nouns(self.session.method, "All {group}s")])
            self.controller.include_decided = False
        self.controller.refresh_listing()

    def _offer_current_group(self) -> None:
        groups = self.session.map.groups
        candidates = dict.fromkeys([self.controller.filter.group, self.session.group])
        group_ids = [key for key in candidates if key is not None and key in groups]
        self._group_ids = [None, *group_ids]
        self.group_box.set_options(
            [self.group_box.itemText(0), *(groups[key].name for key in group_ids)]
        )

    def _apply_filter(self) -> None:
        kind = self.filter_box.currentText()
        self.controller.include_decided = kind == ALL_FILTER
        self.controller.filter = DoubtFilter(
            () if kind in (OPEN_FILTER, ALL_FILTER) else (kind,),
            *CHANCE_FILTERS[self.chance_box.currentText()],
            self._group_ids[self.group_box.currentIndex()],
        )
        self.controller.sort_queue()

    def prompt_bulk_decision(self, decision: Decision = Decision.ACCEPTED) -> None:
        controller = self.controller
        doubts = controller.list_open_doubts(controller.selected_keys)
        if self.bulk_button.isEnabled() and doubts:
            dialog = BulkDecisionDialog(self.window(), self.session, doubts, Decision(decision))
            dialog.accepted.connect(lambda: controller.select_doubt(None))
            dialog.open()

    def _show_listing(self) -> None:
        controller, listing = self.controller, self.controller.listing
        if not self.session.has_map:
            return
        for box in (self.filter_box, self.chance_box, self.group_box):
            box.setEnabled(listing is not None)
        if not listing and not controller.queue:
            self.show_placeholder(
                controller.error_message
                or f"{SEARCHING_MESSAGE}\n{controller.listing_runner.progress_text}"
            )
            if not controller.error_message:
                self._poll_timer.start()
            return
        self.show_content()
        kinds = dict.fromkeys([*(listing.kinds if listing else ()), *controller.filter.kinds])
        self.filter_box.set_options([OPEN_FILTER, ALL_FILTER, *kinds])
        states = controller.get_states(controller.queue)
        if (table_state := (controller.queue, states)) != self._table_state:
            self._table_state = table_state
            self._populate_table(states)
        if not controller.selected_keys:
            index = controller.current_index
            self.table_widget.highlight_rows([] if index is None else [index])
        self._show_review_progress(sum(state < EntryState.DECIDED for state in states))
        self._show_doubt()

    def _populate_table(self, states: list[EntryState]) -> None:
        queue = self.controller.queue
        kinds = [
            STATE_MARKS[state] + entry.kind for entry, state in zip(queue, states, strict=True)
        ]
        self.table_widget.show_columns(
            {
                "doubt": to_text_array(kinds),
                "where": to_text_array([entry.location for entry in queue]),
                "sure": np.array([entry.chance for entry in queue], np.float64),
                "affected": np.array([entry.affected_count for entry in queue], np.int64),
            }
        )

    def _show_review_progress(self, open_count: int) -> None:
        controller = self.controller
        decided_count = sum(answer != Decision.SKIPPED for answer in controller.answers.values())
        self._progress_bar.setRange(0, max(decided_count + open_count, 1))
        self._progress_bar.setValue(decided_count)
        is_updating = controller.listing_runner.busy or not controller.listing
        self.progress_label.set_full_text(
            "Updating…" if is_updating else f"{decided_count:,} done, {open_count:,} open"
        )
        is_writable = not self.session.project.read_only
        self.bulk_button.setEnabled(bool(open_count) and is_writable and not is_updating)
        self.bulk_button.setText("Decide these…" if controller.selected_keys else "Decide all…")

    def _format_explanation(self) -> tuple[str, str, str]:
        """Return the heading, the explanation, and the text of the accept button."""
        controller, doubt = self.controller, self.controller.doubt
        if controller.selected_keys:
            count = format_count(len(controller.selected_keys), "doubt")
            return f"{count} selected", "A preview comes before any change.", "Accept them… (A)"
        if doubt:
            affected = format_count(round(doubt.affected_count), self.session.method.item_noun)
            heading = f"{format_heading(doubt.kind)}: {affected} affected"
            return heading, doubt.why, f"Accept: {doubt.proposal} (A)"
        if controller.current_key is None:
            empty = "No doubts are left here." if controller.answers else "No doubts are listed."
            return "", INTRO_MESSAGE if controller.queue else empty, "Start reviewing (Space)"
        if controller.listing_runner.busy or not controller.listing:
            return "", "Scoring this place…", "Next doubt (Space)"
        return "", "An edit has settled this doubt.", "Next doubt (Space)"

    def _show_doubt(self) -> None:
        controller = self.controller
        heading, explanation, action = self._format_explanation()
        self.title_label.set_full_text(heading)
        self.explanation_label.setText(explanation)
        self.accept_button.setText(escape_mnemonics(action))
        self.accept_button.setToolTip(format_tooltip(action))
        is_writable = not self.session.project.read_only
        self.accept_button.setEnabled(is_writable if heading else bool(controller.queue))
        self.reject_button.setEnabled(bool(heading) and is_writable)
        self.skip_button.setEnabled(bool(heading))
        self.back_button.setEnabled(controller.current_key is not None or bool(controller.answers))
