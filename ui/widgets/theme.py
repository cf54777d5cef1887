"""Light and dark colour schemes. Data colours are Okabe and Ito's colour-blind-safe set."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.resources import files
from string import Template

import numpy as np
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

from workbench.core.array_types import FloatArray, IntArray


@dataclass(frozen=True)
class ColourScheme:
    background: str  # behind plots and tables
    panel: str  # behind controls
    foreground: str
    muted: str  # secondary text
    border: str  # borders and grid lines
    neutral: str  # data without a category
    accent: str  # the selection
    highlight: str  # background of the selection
    good: str
    bar: str  # a confident item; pale, so that labels and doubtful items stand out
    warning: str
    bad: str
    series: tuple[str, ...]
    scale: tuple[str, ...]  # gradient stops, from low to high

    def get_series_colour(self, index: int) -> str:
        return self.series[index % len(self.series)]

    def to_rgba(self, fractions: FloatArray) -> IntArray:
        """Return RGBA bytes along `scale` for `fractions` from 0 to 1; NaN is transparent."""
        stops = np.array([QColor(colour).getRgb() for colour in self.scale])
        steps = np.linspace(0, len(stops) - 1, 255)
        table = np.zeros((256, 4), np.uint8)
        table[:255] = np.transpose(
            [np.interp(steps, range(len(stops)), channel) for channel in stops.T]
        )
        return table[np.nan_to_num(np.clip(fractions, 0, 1) * 254, nan=255).astype(np.uint8)]


LIGHT = ColourScheme(
    background="#ffffff",
    panel="#f2f4f7",
    foreground="#1b2330",
    muted="#556070",
    border="#d3d9e1",
    neutral="#9aa6b5",
    accent="#0b62c4",
    highlight="#dbe9fb",
    good="#4f9bcb",
    bar="#93c1e4",
    warning="#e69f00",
    bad="#c8480a",
    series=("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#b5a800", "#6b6b6b"),
    scale=("#f4f8fb", "#b4dbe0", "#4fa3c7", "#2560a5", "#14205c"),
)
DARK = ColourScheme(
    background="#171b22",
    panel="#222831",
    foreground="#e6eaf0",
    muted="#a3aebd",
    border="#3a4350",
    neutral="#6d7a8b",
    accent="#6cb2ff",
    highlight="#27405f",
    good="#3f88ba",
    bar="#356d99",
    warning="#f0b429",
    bad="#f2753a",
    series=("#56b4e9", "#e69f00", "#1fbf92", "#dc8fba", "#3585d6", "#f2753a", "#f0e442", "#b0b0b0"),
    scale=("#1c2230", "#2b4a80", "#2f8aa8", "#6fcfa8", "#f4f1a0"),
)
THEMES = {"light": LIGHT, "dark": DARK}

_current_scheme = LIGHT


def get_colours() -> ColourScheme:
    return _current_scheme


@contextmanager
def use_print_colours() -> Iterator[None]:
    """Switch to the light scheme, which figures use whatever the window's theme."""
    global _current_scheme
    previous, _current_scheme = _current_scheme, LIGHT
    try:
        yield
    finally:
        _current_scheme = previous


def with_opacity(colour: str, opacity: float) -> QColor:
    result = QColor(colour)
    result.setAlphaF(opacity)
    return result


def apply_scheme(app: QApplication, scheme: ColourScheme) -> None:
    global _current_scheme
    _current_scheme = scheme
    app.setPalette(_create_palette(scheme))
    style_sheet = (files("resources") / "style.qss").read_text(encoding="utf-8")
    app.setStyleSheet(Template(style_sheet).substitute(vars(scheme)))


def _create_palette(scheme: ColourScheme) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(scheme.panel), QColor(scheme.panel))
    for colour, roles in (
        (scheme.background, (role.Base, role.ToolTipBase)),
        (scheme.panel, (role.AlternateBase,)),
        (scheme.foreground, (role.Text, role.WindowText, role.ButtonText, role.ToolTipText)),
        (scheme.muted, (role.PlaceholderText,)),
        (scheme.accent, (role.Highlight, role.Link, role.Accent)),
        (scheme.background, (role.HighlightedText,)),
    ):
        for colour_role in roles:
            palette.setColor(colour_role, QColor(colour))
    for colour_role in (role.Text, role.WindowText, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, colour_role, QColor(scheme.neutral))
    return palette
