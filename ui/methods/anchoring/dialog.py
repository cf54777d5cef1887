"""The dialog that selects the contigs, the maps and their weights for anchoring."""

from typing import Any

from PySide6.QtWidgets import (
    QCheckBox,
    QDoubleSpinBox,
    QFormLayout,
    QGridLayout,
    QVBoxLayout,
    QWidget,
)

from ui.session import Session
from ui.widgets.controls import (
    ChoiceBox,
    create_label,
    create_scroll_area,
    escape_mnemonics,
    format_tooltip,
)
from ui.widgets.prompts import BaseDialog
from ui.widgets.settings_form import SettingsForm, create_form_label
from workbench.compute.jobs import Job
from workbench.core.errors import WorkbenchError
from workbench.methods.anchoring.evidence.contig_sets import ContigSet
from workbench.methods.anchoring.evidence.interface import EvidenceSource
from workbench.methods.anchoring.evidence.selection import (
    MAX_WEIGHT,
    NO_CONTIGS_MESSAGE,
    NO_MAPS_MESSAGE,
    format_weight_key,
    list_contig_sets,
    list_sources,
)
from workbench.methods.anchoring.plugin import RECIPE
from workbench.methods.anchoring.settings import AnchorSettings
from workbench.services.anchor import create_anchor_invocation
from workbench.services.build_map import build_map
from workbench.services.run_recipe import create_request

TITLE = RECIPE.title
WEIGHTS_HELP = "Where maps disagree, the greater weight wins. Equal weights suit most projects."

AnchoringChoices = list[tuple[ContigSet, list[EvidenceSource]]]


def open_anchor_dialog(session: Session, window: QWidget) -> None:
    if not session.has_project:
        session.failed.emit(NO_CONTIGS_MESSAGE)
        return
    project = session.project

    def list_choices(_: Job) -> AnchoringChoices:
        project.require_writable()
        if not (choices := list_contig_sets(project)):
            raise WorkbenchError(NO_CONTIGS_MESSAGE)
        return [(contigs, list_sources(project, contigs)) for contigs in choices]

    session.run_job(
        "Looking through the project",
        list_choices,
        lambda choices: AnchorDialog(window, session, choices).open(),
    )


class SourceWeightList(QWidget):
    """A check box and a weight for each map."""

    def __init__(self, sources: list[EvidenceSource], previous_settings: dict[str, Any]) -> None:
        super().__init__()
        self.fields: dict[str, tuple[QCheckBox, QDoubleSpinBox]] = {}
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setColumnStretch(2, 1)
        for column, text in enumerate(("Map", "Weight", "")):
            grid.addWidget(create_label(text, "muted"), 0, column)
        for row, source in enumerate(sources, 1):
            check_box, weight = QCheckBox(escape_mnemonics(source.name)), QDoubleSpinBox()
            weight.setRange(0.1, MAX_WEIGHT)
            weight.setDecimals(1)
            weight.setValue(previous_settings.get(format_weight_key(source), 1))
            weight.setToolTip(format_tooltip(WEIGHTS_HELP))
            weight.setAccessibleName(f"Weight of {source.name}")
            weight.setEnabled(False)
            check_box.toggled.connect(weight.setEnabled)
            check_box.setChecked(source.weight > 0)
            description = create_label(
                source.exclusion_reason or source.summary, "muted", wrap=True
            )
            for column, widget in enumerate((check_box, weight, description)):
                grid.addWidget(widget, row, column)
            self.fields[source.name] = check_box, weight
        if not sources:
            grid.addWidget(create_label(NO_MAPS_MESSAGE, wrap=True), 1, 0, 1, 3)

    def get_weights(self) -> dict[str, float]:
        return {
            name: spin.value() * check_box.isChecked()
            for name, (check_box, spin) in self.fields.items()
        }


class AnchorDialog(BaseDialog):
    def __init__(self, window: QWidget, session: Session, choices: AnchoringChoices) -> None:
        super().__init__(window, TITLE, "Anchor")
        self._session = session
        self._choices = choices
        anchored = [map for map in session.project.maps if map.method == "anchoring"]
        self._previous_settings = anchored[-1].provenance.settings if anchored else {}
        self.contigs = ChoiceBox(
            self._update_source_list,
            [f"{contigs.name}: {contigs.summary}" for contigs, _ in choices],
            wide=True,
        )
        self.maps = SourceWeightList(choices[0][1], self._previous_settings)
        self.form = SettingsForm(AnchorSettings, self._previous_settings, show_help=True)
        top = QFormLayout()
        top.addRow(create_form_label("Contigs"), self.contigs)
        self.body.addLayout(top)
        self._page = QVBoxLayout(page := QWidget())
        self._page.setContentsMargins(0, 0, 0, 0)
        self._page.addWidget(self.maps)
        self._page.addWidget(create_label(WEIGHTS_HELP, "muted", wrap=True))
        self._page.addSpacing(12)
        self._page.addWidget(self.form, 1)
        self.body.addWidget(create_scroll_area(page), 1)
        self.keep_constraints = QCheckBox("Keep my earlier breaks and verdicts on these contigs")
        self.keep_constraints.setChecked(True)
        self.body.addWidget(self.keep_constraints)
        self.keep_constraints.setVisible(bool(anchored))
        self.fit_on_screen(680, 500)

    def _update_source_list(self) -> None:
        old, sources = self.maps, self._choices[self.contigs.currentIndex()][1]
        self.maps = SourceWeightList(sources, self._previous_settings)
        self._page.replaceWidget(old, self.maps)
        old.hide()
        old.deleteLater()

    def submit_form(self) -> None:
        session, project = self._session, self._session.project
        contigs, sources = self._choices[self.contigs.currentIndex()]
        weights = self.maps.get_weights()
        try:
            settings = self.form.get_settings()
            if not any(weights.values()):
                raise WorkbenchError(NO_MAPS_MESSAGE)
            for source in sources:
                if weights[source.name]:
                    source.kind.validate_source(source, contigs, settings)
        except WorkbenchError as error:
            self.show_error(str(error))
            return

        self.accept()
        afresh = not self.keep_constraints.isChecked()
        invocation = create_anchor_invocation(settings, contigs.name, weights, afresh=afresh)
        session.run_build(
            TITLE, lambda job: build_map(RECIPE, create_request(project, invocation, job)[0], job)
        )
