"""The views and tools that anchored maps add to the window."""

from functools import partial

from PySide6.QtWidgets import QWidget

from ui.methods.anchoring.base import get_anchoring_result
from ui.methods.anchoring.contig_evidence import ContigEvidenceView
from ui.methods.anchoring.dialog import TITLE, open_anchor_dialog
from ui.methods.anchoring.genome import GenomeView
from ui.methods.anchoring.parallel_maps import ParallelMapsView
from ui.session import Session
from ui.views.plugins import MenuTool, MethodUi
from workbench.methods.anchoring.review import curation


def _orient_selection(strand: int, session: Session, _: QWidget) -> None:
    rows, result = session.rows, get_anchoring_result(session)
    session.apply_edit(lambda map: curation.orient_contigs(map, result, rows, strand))


def _resize_gaps(session: Session, _: QWidget) -> None:
    group, result = session.group, get_anchoring_result(session)
    if group is not None:
        session.apply_edit(lambda map: curation.resize_gaps(map, result, group))


UI = MethodUi(
    views=(ParallelMapsView, ContigEvidenceView, GenomeView),
    tools=(
        MenuTool(f"{TITLE}…", open_anchor_dialog, needs_map=False, builds_map=True),
        MenuTool("Size this scaffold's gaps again", _resize_gaps),
        MenuTool(
            "Break the contig…",
            lambda s, _: s.view_requested.emit(ContigEvidenceView.name),
            needs_selection=True,
        ),
        *(
            MenuTool(
                f"Set the orientation to {word}",
                partial(_orient_selection, strand),
                needs_selection=True,
            )
            for word, strand in (("forward", 1), ("reverse", -1), ("unknown", 0))
        ),
    ),
)
