"""Set up a view off screen, as a user would in the window."""

from collections.abc import Sequence

from PySide6.QtWidgets import QComboBox
from shiboken6 import delete

from ui.output.figures import show_offscreen
from ui.session import Session
from ui.views.base import View
from ui.views.contig.view import ContigView
from ui.views.registry import LIST_VIEWS, get_evidence_views
from ui.views.review import ReviewView
from ui.widgets.background import wait_until_idle
from ui.widgets.controls import ChoiceBox
from workbench.core.errors import WorkbenchError

VIEW_SIZE = 1000, 400  # pixels
MAX_LISTED_CHOICES = 30  # in one error message


def get_view_classes(session: Session) -> list[type[View]]:
    return [ContigView, *LIST_VIEWS, ReviewView, *get_evidence_views(session)]


def create_offscreen_view(
    session: Session,
    view: str,
    group: str | None = None,
    select: Sequence[str] = (),
    choose: Sequence[str] = (),
) -> View:
    """Return the view named `view` once it is drawn. It is deleted with `session`."""
    view_classes = {entry.name: entry for entry in get_view_classes(session)}
    _require_choice(view, list(view_classes), "This map has no view")
    widget, map = view_classes[view](session), session.map
    widget.resize(*VIEW_SIZE)
    container = show_offscreen(widget)
    session.destroyed.connect(lambda: delete(container))
    if group is not None:
        group_ids = {entry.name: group_id for group_id, entry in map.groups.items()}
        _require_choice(group, list(group_ids), f"This map has no {session.method.group_noun}")
        session.show_group(group_ids[group])
    if session.group is not None:
        session.set_span(*map.get_extent(session.group))
    if missing := [name for name in select if name not in map.item_index]:
        raise WorkbenchError(f"This map has no {session.method.item_noun} {missing[0]}.")
    session.select_rows(map.rows_named(select), reveal=group is None)
    wait_until_idle()
    for entry in choose:
        _select_option(widget, entry)
        wait_until_idle()
    return widget


def _select_option(view: View, entry: str) -> None:
    for choice in view.findChildren(ChoiceBox):
        choice.about_to_open.emit()
    wait_until_idle()
    options = {
        combo_box.itemText(index).lower(): (combo_box, index)
        for combo_box in view.findChildren(QComboBox)
        for index in range(combo_box.count())
    }
    _require_choice(entry.lower(), list(options), f"The view {view.name} offers no")
    combo_box, index = options[entry.lower()]
    combo_box.setCurrentIndex(index)


def _require_choice(name: str, choices: Sequence[str], error_prefix: str) -> None:
    if name not in choices:
        listed = "; ".join(choices[:MAX_LISTED_CHOICES]) + "; …" * (
            len(choices) > MAX_LISTED_CHOICES
        )
        raise WorkbenchError(f'{error_prefix} "{name}". Choose from: {listed or "nothing"}')
