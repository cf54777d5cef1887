"""The row of controls that narrows the list of variants."""

from collections.abc import Callable

from PySide6.QtWidgets import QDoubleSpinBox, QLineEdit, QWidget

from ui.widgets.controls import ChoiceBox, create_label, create_row, format_tooltip
from workbench.methods.optical.review.variants.listing import AnnotatedVariants
from workbench.methods.optical.variants import records
from workbench.methods.optical.variants.triage import VariantFilter

STRUCTURAL_KINDS, ALL_KINDS = "Structural", "All kinds"
MAX_SIZE_KB = 99_999
MAX_CHOICE_WIDTH = 170  # pixels; the names of tracks and samples may be long


class VariantFilterBar(QWidget):
    def __init__(self, on_changed: Callable[[], object]) -> None:
        super().__init__()
        self.kind = ChoiceBox(on_changed, [STRUCTURAL_KINDS, ALL_KINDS])
        self.track = ChoiceBox(on_changed)
        self.sample = ChoiceBox(on_changed)
        self.min_size_kb = _create_limit("Minimum size.", MAX_SIZE_KB, on_changed)
        self.min_confidence = _create_limit("Minimum confidence.", 1, on_changed)
        self.min_fraction = _create_limit("Minimum allele fraction.", 1, on_changed)
        self.max_fraction = _create_limit("Maximum allele fraction.", 1, on_changed, value=1)
        self.region = QLineEdit(placeholderText="Region, such as chr7:1,000,000-2,000,000")
        self.region.setToolTip(format_tooltip("A sequence, or a range of one in bp. Press Enter."))
        self.region.editingFinished.connect(lambda: on_changed())
        for box in (self.kind, self.track, self.sample):
            box.setMaximumWidth(MAX_CHOICE_WIDTH)
        layout = create_row(
            *(self.kind, create_label("kb ≥"), self.min_size_kb),
            *(create_label("Confidence ≥"), self.min_confidence),
            *(create_label("VAF"), self.min_fraction, create_label("to"), self.max_fraction),
            *(self.region, self.track, self.sample),
        )
        layout.setContentsMargins(6, 0, 6, 3)
        layout.setSpacing(4)
        self.setLayout(layout)

    def show_choices(self, annotated: AnnotatedVariants) -> None:
        self.kind.set_options([STRUCTURAL_KINDS, ALL_KINDS, *annotated.labels])
        choices = (self.track, annotated.region_masks), (self.sample, annotated.sample_masks)
        for box, masks in choices:
            box.set_options(masks)
            box.setVisible(len(masks) > 1)

    def get_filter(self, annotated: AnnotatedVariants) -> VariantFilter:
        kind, labels = self.kind.currentText(), frozenset(annotated.labels)
        structural = labels - {records.GAINED_SITE, records.LOST_SITE}
        return VariantFilter(
            {STRUCTURAL_KINDS: structural, ALL_KINDS: labels}.get(kind, frozenset([kind])),
            1000 * self.min_size_kb.value(),
            self.min_confidence.value(),
            self.min_fraction.value(),
            self.max_fraction.value(),
            self.region.text(),
        )


def _create_limit(
    tooltip: str, maximum: float, on_changed: Callable[[], object], value: float = 0
) -> QDoubleSpinBox:
    box = QDoubleSpinBox(maximum=maximum, value=value)
    box.setKeyboardTracking(False)
    box.setDecimals(2 if maximum == 1 else 1)
    box.setSingleStep(0.05 if maximum == 1 else 1)
    box.setToolTip(format_tooltip(tooltip))
    box.valueChanged.connect(lambda: on_changed())
    return box
