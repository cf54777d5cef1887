"""A form generated from a `Settings` class."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFormLayout,
    QLabel,
    QLineEdit,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from ui.widgets.controls import create_label, create_row, format_tooltip
from workbench.core.errors import WorkbenchError
from workbench.core.settings import Setting, Settings
from workbench.io.numbers import parse_number

LABEL_WIDTH_LINES = 9  # label width, in line heights, so that it scales with the font


class SettingsForm(QWidget):
    """An empty field takes its default. Advanced settings are collapsed."""

    changed = Signal()

    def __init__(
        self,
        settings_class: type[Settings],
        values: Mapping[str, Any] | None = None,
        show_help: bool = False,
    ) -> None:
        """With `show_help`, each setting's help appears below it as well as in its tooltip."""
        super().__init__()
        self._settings_class = settings_class
        self._show_help = show_help
        self._entries = {entry.name: entry for entry in settings_class.list_settings()}
        self.fields = {name: self._create_field(entry) for name, entry in self._entries.items()}
        basic, advanced = self._create_section(advanced=False), self._create_section(advanced=True)
        self.advanced_toggle = QToolButton()
        self.advanced_toggle.setText("Advanced settings")
        self.advanced_toggle.setCheckable(True)
        self.advanced_toggle.setProperty("role", "fold")
        self.advanced_toggle.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.advanced_toggle.toggled.connect(advanced.setVisible)
        self.advanced_toggle.toggled.connect(self._update_arrow)
        self._update_arrow(False)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for widget in (basic, self.advanced_toggle, advanced):
            layout.addWidget(widget)
        layout.addStretch()
        advanced.hide()
        self.advanced_toggle.setVisible(
            any(entry.hint.advanced for entry in self._entries.values())
        )
        for name, value in (values or {}).items():
            if name in self._entries:
                self.set_value(name, value)

    def _update_arrow(self, expanded: bool) -> None:
        self.advanced_toggle.setArrowType(
            Qt.ArrowType.DownArrow if expanded else Qt.ArrowType.RightArrow
        )

    def _create_field(self, entry: Setting) -> QWidget:
        field: QCheckBox | QComboBox | QLineEdit
        if entry.kind is bool and not entry.automatic:
            field = QCheckBox()
            field.setChecked(entry.default)
            field.toggled.connect(self.changed)
        elif entry.kind is bool or entry.hint.choices or entry.hint.column:
            field = QComboBox()
            field.setSizeAdjustPolicy(
                QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
            )
            field.setMinimumContentsLength(12)
            options = {"yes": True, "no": False} if entry.kind is bool else {}
            _populate_combo_box(
                field, entry, options or {choice: choice for choice in entry.hint.choices}
            )
            field.currentIndexChanged.connect(self.changed)
        else:
            field = QLineEdit(_format_value(entry.default))
            field.setPlaceholderText(
                entry.hint.unset if entry.automatic else _format_value(entry.default)
            )
            field.editingFinished.connect(self.changed)
        field.setToolTip(format_tooltip(entry.hint.help))
        field.setAccessibleName(entry.label)
        return field

    def _create_section(self, advanced: bool) -> QWidget:
        section = QWidget()
        form = QFormLayout(section)
        form.setContentsMargins(0, 0, 0, 0)
        if self._show_help:
            form.setVerticalSpacing(2)
        form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        for name, entry in self._entries.items():
            if entry.hint.advanced == advanced:
                title = (
                    create_form_label(entry.label) if self._show_help else create_label(entry.label)
                )
                title.setToolTip(format_tooltip(entry.hint.help))
                unit = [create_label(entry.hint.unit, "muted")] if entry.hint.unit else []
                field_row = create_row(self.fields[name], *unit)
                field_row.setSpacing(6)
                form.addRow(title, field_row)
                if self._show_help:
                    form.addRow("", help_label := create_label(entry.hint.help, "help", wrap=True))
                    help_label.setAlignment(Qt.AlignmentFlag.AlignTop)
        return section

    def set_column_choices(self, headings: Sequence[str]) -> None:
        for name, entry in self._entries.items():
            field = self.fields[name]
            if entry.hint.column and isinstance(field, QComboBox):
                with QSignalBlocker(field):
                    _populate_combo_box(field, entry, {column: column for column in headings})

    def set_value(self, name: str, value: Any) -> None:
        field = self.fields[name]
        with QSignalBlocker(field):
            if isinstance(field, QCheckBox):
                field.setChecked(value)
            elif isinstance(field, QComboBox):
                field.setCurrentIndex(max(field.findData(value), 0))
            elif isinstance(field, QLineEdit):
                field.setText(_format_value(value))
        self.changed.emit()

    def suggest_values(self, values: Mapping[str, Any]) -> None:
        """Apply `values` to the fields that still have their default."""
        for name in values.keys() & self._entries.keys():
            with suppress(WorkbenchError):
                if (
                    _parse_field(self.fields[name], self._entries[name])
                    == self._entries[name].default
                ):
                    self.set_value(name, values[name])

    def get_values(self) -> dict[str, Any]:
        """Return the parsed fields, or raise a `WorkbenchError` that names an invalid one."""
        return {
            name: _parse_field(self.fields[name], entry) for name, entry in self._entries.items()
        }

    def get_settings(self) -> Any:
        """Return the settings, or raise a `WorkbenchError` that names an out-of-range field."""
        return self._settings_class(**self.get_values())


def create_form_label(text: str) -> QLabel:
    """Return a label of fixed width, so that stacked forms align."""
    result = create_label(text, wrap=True)
    result.setFixedWidth(LABEL_WIDTH_LINES * result.fontMetrics().height())
    return result


def _populate_combo_box(field: QComboBox, entry: Setting, options: Mapping[str, Any]) -> None:
    current = field.currentData() if field.count() else entry.default
    field.clear()
    if entry.default not in options.values():
        field.addItem(entry.default or entry.hint.unset, entry.default)
    for text, value in options.items():
        field.addItem(text or entry.hint.unset, value)
    field.setCurrentIndex(max(field.findData(current), 0))


def _format_value(value: Any) -> str:
    return "" if value is None else f"{value:.12g}" if isinstance(value, float) else str(value)


def _parse_field(field: QWidget, entry: Setting) -> Any:
    if isinstance(field, QCheckBox):
        return field.isChecked()
    if isinstance(field, QComboBox):
        return field.currentData()
    assert isinstance(field, QLineEdit)
    text = field.text().strip()
    if not text or entry.kind is str:
        return text or entry.default
    integer_part, comma, fraction_part = text.partition(",")
    if comma and len(fraction_part) == 3 and integer_part.strip("+-0"):
        raise WorkbenchError(
            f"{entry.label}: write {integer_part}{fraction_part} or "
            f"{integer_part}.{fraction_part}, not {text}."
        )
    value = parse_number(text)
    if value is None or (entry.kind is int and not value.is_integer()):
        kind = "a whole number" if entry.kind is int else "a number"
        raise WorkbenchError(f"{entry.label} must be {kind}, not {text}.")
    return entry.kind(value)
