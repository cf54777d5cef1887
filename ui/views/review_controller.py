"""State of the review queue: its rows, the current doubt, and the curator's answers.

While a doubt is selected, rows keep their positions: answered ones stay, and new ones are appended.
"""

from collections.abc import Sequence

from PySide6.QtCore import QObject, Signal

from ui.session import Session, SessionChange
from ui.views.review_queue import (
    DoubtListing,
    EntryState,
    QueueEntry,
    build_doubt_listing,
    is_listing_stale,
    merge_entries,
)
from ui.widgets.background import LatestTaskRunner
from workbench.compute.jobs import count_available_cores
from workbench.core.errors import EditError
from workbench.maps.bulk_decisions import DoubtFilter
from workbench.maps.doubts import Decision, Doubt, decide
from workbench.maps.history import Edit
from workbench.maps.model import UNPLACED, Map
from workbench.maps.proposals import SplitProposal


class ReviewController(QObject):
    changed = Signal()
    bulk_decision_requested = Signal(Decision)  # for the doubts of `selected_keys`

    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(parent)
        self.listing: DoubtListing | None = None
        self.queue: list[QueueEntry] = []  # replaced, never modified
        self.error_message = ""  # why there is no listing
        self.filter = DoubtFilter()
        self.include_decided = False
        self.current_key: str | None = None  # a `Doubt.key`
        self.selected_keys: list[str] = []  # if several rows are selected
        self.listing_runner = LatestTaskRunner(self, self._set_error, count_available_cores())
        self._session = session
        self._map_id = ""
        self._requested_map: Map | None = None
        self._unsaved_answers: dict[str, str] = {}  # not yet written to the project
        self._display_pending = False  # show the current doubt once the listing is up to date

    def refresh_listing(self) -> None:
        """Rebuild the listing, unless only answers have changed."""
        session, map = self._session, self._session.map
        if map.id != self._map_id:
            self._reset_queue()
        if session.has_analyzer and (
            not self._requested_map or is_listing_stale(self._requested_map, map)
        ):
            self._requested_map, analyzer = map, session.analyzer
            self.listing_runner.submit_task(
                lambda job: build_doubt_listing(analyzer, map, job), self._set_listing
            )
        self.changed.emit()

    def _reset_queue(self) -> None:
        """Start on the session's map, with the rows that were saved when it was last closed."""
        self.listing_runner.cancel_task()
        self._map_id = self._session.map.id
        self.listing = self._requested_map = self.current_key = None
        self.queue = [QueueEntry(*fields) for fields in self._session.saved_queue]
        self.filter = DoubtFilter()
        self.selected_keys = []
        self.error_message = ""
        self._display_pending = False

    def _set_error(self, error_message: str) -> None:
        self.listing = None
        self.queue = []
        self.error_message = error_message
        self.changed.emit()

    def _set_listing(self, listing: DoubtListing) -> None:
        if not self._session.has_map or listing.map.id != self._session.map.id:
            return
        self.listing = listing
        self.error_message = ""
        is_reviewing = self.current_key is not None or self.selected_keys
        self.queue = merge_entries(
            self.queue if is_reviewing else (), listing, self._rank_entries()
        )
        if self._display_pending:
            self.select_doubt(self.current_key if self.doubt else self._find_next_open())
        else:
            self._session.doubt = self.doubt
            self._session.changed.emit(SessionChange.DOUBT)
            self.changed.emit()

    def _rank_entries(self) -> list[QueueEntry]:
        """Return the filtered entries: open ones by priority, then skipped, then decided."""
        if not (listing := self.listing):
            return self.queue
        entries = [
            entry
            for entry, doubt in zip(listing.entries, listing.doubts, strict=True)
            if self.filter.accepts_doubt(listing.map, doubt)
        ]
        ranked = sorted(zip(self.get_states(entries), range(len(entries)), strict=True))
        return [
            entries[index]
            for state, index in ranked
            if self.include_decided or state is not EntryState.DECIDED
        ]

    def sort_queue(self) -> None:
        """Apply the filter and the current priorities, and drop the answered rows."""
        self.queue = self._rank_entries()
        self.selected_keys = []
        if self.current_key is not None and self.current_index is None:
            self.select_doubt(None)
        self.changed.emit()

    @property
    def answers(self) -> dict[str, str]:
        return self._session.map.reviews | self._unsaved_answers

    @property
    def current_index(self) -> int | None:
        """An index into `queue`."""
        indices = (index for index, entry in enumerate(self.queue) if entry.key == self.current_key)
        return next(indices, None)

    @property
    def doubt(self) -> Doubt | None:
        """The current doubt, or None if an edit has invalidated it."""
        return self.listing.get_doubt(self.current_key, self._session.map) if self.listing else None

    def get_states(self, entries: Sequence[QueueEntry]) -> list[EntryState]:
        answers, listing = self.answers, self.listing

        def get_state(key: str) -> EntryState:
            if answers.get(key, Decision.SKIPPED) != Decision.SKIPPED:
                return EntryState.DECIDED
            if listing and key not in listing.index_by_key:
                return EntryState.RESOLVED
            return EntryState.SKIPPED if key in answers else EntryState.OPEN

        return [get_state(entry.key) for entry in entries]

    def list_open_entries(self) -> list[QueueEntry]:
        """Return the undecided entries of the session's map, whatever the filter."""
        if self._map_id != self._session.map.id:
            return []
        entries = self.listing.entries if self.listing else self.queue
        ranked = sorted(zip(self.get_states(entries), range(len(entries)), strict=True))
        return [entries[index] for state, index in ranked if state < EntryState.DECIDED]

    def list_open_doubts(self, keys: Sequence[str] = ()) -> list[Doubt]:
        """Return the undecided doubts among `keys`, or in the queue, by descending priority."""
        if not (listing := self.listing):
            return []
        selected_keys = set(keys) or {entry.key for entry in self.queue}
        return [
            doubt
            for doubt, entry, state in zip(
                listing.doubts, listing.entries, self.get_states(listing.entries), strict=True
            )
            if entry.key in selected_keys
            and state < EntryState.DECIDED
            and listing.is_valid_for(doubt, self._session.map)
        ]

    def _find_next_open(self, step: int = 1) -> str | None:
        """Return the key of the next undecided row, wrapping around, or None if there is none."""
        current, count = self.current_index, len(self.queue)
        states = self.get_states(self.queue)
        first = 0 if current is None else current + step
        for offset in range(count - (current is not None)):
            if states[index := (first + offset * step) % count] < EntryState.DECIDED:
                return self.queue[index].key
        return None

    def select_doubt(self, key: str | None) -> None:
        self.current_key = key
        self.selected_keys = []
        is_loading = self.listing_runner.busy or not self.listing
        self._display_pending = key is not None and self.doubt is None and is_loading
        self._session.show_doubt(self.doubt)
        self.changed.emit()

    def select_rows(self, indices: Sequence[int]) -> None:
        if len(indices) == 1:
            self.select_doubt(self.queue[indices[0]].key)
        elif len(indices):
            self.selected_keys = [self.queue[index].key for index in indices]
            self.changed.emit()

    def select_next_doubt(self) -> None:
        self.select_doubt(self._find_next_open() or self.current_key)

    def apply_decision(self, decision: Decision) -> None:
        """Decide the doubt on show. If none is, only display one: none is decided unseen."""
        listing, doubt, session = self.listing, self.doubt, self._session
        if not listing or self._display_pending or self._unsaved_answers:
            return
        if self.selected_keys:
            self.bulk_decision_requested.emit(decision)
        elif not doubt:
            self.select_doubt(self._find_next_open())
        elif not self._is_on_show(doubt):
            self.select_doubt(self.current_key)
        elif not session.project.read_only:
            self._submit_decision(listing, doubt, decision)
        elif decision is Decision.SKIPPED:
            self.select_next_doubt()

    def _submit_decision(self, listing: DoubtListing, doubt: Doubt, decision: Decision) -> None:
        def create_edit(map: Map) -> Edit:
            if not listing.is_valid_for(doubt, map):
                raise EditError("An edit has changed the rows of this doubt. Review it again.")
            return decide(map, doubt, decision)

        def advance_queue() -> None:
            self.refresh_listing()
            if self.current_key == doubt.key:
                self.select_doubt(self._find_next_open())

        self._unsaved_answers[doubt.key] = decision
        self._session.apply_edit(create_edit, advance_queue)
        self._session.edit_queue.submit_task(
            lambda: None, lambda _: self._clear_unsaved_answer(doubt.key)
        )

    def _is_on_show(self, doubt: Doubt) -> bool:
        """Return whether the contig view shows `doubt`, with the cursor at a proposed split."""
        session = self._session
        if isinstance(doubt.create_edit, SplitProposal) and session.cursor != doubt.position:
            return False
        placements, (left, right) = session.map.placements, session.span
        rows = doubt.rows[placements.group[doubt.rows] != UNPLACED]
        in_span = (placements.end[rows] >= left) & (placements.start[rows] <= right)
        return not len(rows) or bool((in_span & (placements.group[rows] == session.group)).any())

    def _clear_unsaved_answer(self, key: str) -> None:
        del self._unsaved_answers[key]
        self.changed.emit()

    def step_back(self) -> None:
        """Undo the last answer and show its doubt; after another edit, select the previous one."""
        session, done = self._session, self._session.history.done
        if self._unsaved_answers:
            return
        if not done or done[-1].operation != "decide" or session.project.read_only:
            self.select_doubt(self._find_next_open(-1) or self.current_key)
            return
        key = next(iter(done[-1].patch.reviews), self.current_key)

        def restore_doubt() -> None:
            self.refresh_listing()
            if self.listing:
                self.queue = merge_entries(self.queue, self.listing, self._rank_entries())
            self.select_doubt(key)

        session.undo_edit(restore_doubt)
