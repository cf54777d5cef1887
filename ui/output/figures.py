"""Render a view's figure as PNG, SVG or PDF, on white, at a size in millimetres."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PySide6.QtCore import (
    QBuffer,
    QCoreApplication,
    QEvent,
    QMarginsF,
    QPoint,
    QRect,
    QRectF,
    QSize,
    QSizeF,
    Qt,
)
from PySide6.QtGui import QFontDatabase, QImage, QPageSize, QPainter, QPdfWriter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QGraphicsTextItem, QGraphicsView, QGraphicsWidget, QWidget
from shiboken6 import delete

from ui.views.base import View
from ui.views.contig.drawing import ContigDrawing
from ui.widgets import theme
from ui.widgets.application import APPLICATION_NAME
from ui.widgets.figure_style import FigureStyle, use_figure_style
from ui.widgets.legend import PlotLegend
from ui.widgets.limit_line import LimitLine
from ui.widgets.plot import Axes
from ui.widgets.unhandled_errors import redirect_unhandled_errors
from workbench.core.errors import WorkbenchError
from workbench.core.settings import Settings, define_setting
from workbench.io.atomic_writes import replace_atomically
from workbench.maps.model import NO_ROWS

FIGURE_SUFFIXES = (".png", ".svg", ".pdf")
MM_PER_INCH, DOTS_PER_INCH = 25.4, 300
PIXELS_PER_MM, DEFAULT_FONT_POINTS = 4.7, 7.0  # view pixels per mm that give text of that size

Encoder = Callable[[], bytes]  # may be slow, and may run on any thread


@dataclass(frozen=True)
class FigureSize(Settings):
    width: float = define_setting(180.0, "Journals take 85 or 180.", unit="mm", low=70, high=600)
    height: float = define_setting(75.0, "The text keeps its size.", unit="mm", low=35, high=600)
    font_size: float = define_setting(
        DEFAULT_FONT_POINTS, "Lines scale with the text.", unit="pt", low=4, high=14
    )

    @property
    def pixels_per_mm(self) -> float:
        return PIXELS_PER_MM * DEFAULT_FONT_POINTS / self.font_size

    @property
    def pixels(self) -> QSize:
        return QSize(
            round(self.width * self.pixels_per_mm), round(self.height * self.pixels_per_mm)
        )


@dataclass(frozen=True)
class FigureOptions(Settings):
    labels: bool = define_setting(True, "The names of items and markers, where they fit.")
    legend: bool = define_setting(True, "The key to the colours.")
    font: str | None = define_setting(None, "A font family, such as Arial.", unset="the window's")
    start: float | None = define_setting(
        None,
        "The left end, in the map's unit.",
        label="From",
        low=-1e12,
        high=1e12,
        unset="as on show",
    )
    end: float | None = define_setting(
        None,
        "The right end, in the map's unit.",
        label="To",
        low=-1e12,
        high=1e12,
        unset="as on show",
    )


@contextmanager
def prepare_view_figure(view: View, options: FigureOptions | None = None) -> Iterator[QWidget]:
    """Yield the view's figure widget, in the light colours and without the selection."""
    options, session = options or FigureOptions(), view.session
    style = FigureStyle(options.labels, options.legend, selection=False)
    with _use_light_colours(view) as figure, ExitStack() as stack:
        stack.callback(_resize_legends, figure)
        stack.enter_context(use_figure_style(style))
        _resize_legends(figure)
        stack.callback(setattr, session, "rows", session.rows)
        session.rows = NO_ROWS
        if options.font:
            stack.callback(_set_font_family, figure, figure.font().family())
            _set_font_family(figure, _find_font_family(options.font))
        if options.start is not None or options.end is not None:
            left, right = _get_x_range(figure)
            start = left if options.start is None else options.start
            end = right if options.end is None else options.end
            if start >= end:
                raise WorkbenchError(f"The range must ascend, but is {start:g} to {end:g}.")
            stack.callback(_set_x_range, figure, left, right)
            _set_x_range(figure, start, end)
        yield figure


def _list_items(figure: QWidget, item_type: type[Any]) -> list[Any]:
    items = figure.items() if isinstance(figure, QGraphicsView) else ()
    return [item for item in items if isinstance(item, item_type)]


def _resize_legends(figure: QWidget) -> None:
    for legend in _list_items(figure, PlotLegend):
        legend.resizeEvent(None)


def _find_font_family(name: str) -> str:
    for family in QFontDatabase.families():
        if family.lower() == name.lower():
            return family
    raise WorkbenchError(f'The font "{name}" is not installed on this computer.')


def _set_font_family(figure: QWidget, family: str) -> None:
    for target in (
        figure,
        *_list_items(figure, QGraphicsWidget),
        *_list_items(figure, QGraphicsTextItem),
    ):
        font = target.font()
        font.setFamily(family)
        target.setFont(font)


def _get_x_range(figure: QWidget) -> tuple[float, float]:
    if isinstance(figure, ContigDrawing):
        return figure.left, figure.right
    for axes in _list_items(figure, Axes):
        return tuple(axes.viewRange()[0])
    raise WorkbenchError("This view has no range to set.")


def _set_x_range(figure: QWidget, left: float, right: float) -> None:
    if isinstance(figure, ContigDrawing):
        figure.left = left
        figure.right = right
    for axes in _list_items(figure, Axes):
        axes.setXRange(left, right, padding=0)


@contextmanager
def _use_light_colours(view: View) -> Iterator[QWidget]:
    if view.message or (figure := view.get_figure()) is None:
        raise WorkbenchError(view.message or f"The view {view.name} has no figure.")
    if theme.get_colours() is theme.LIGHT:
        yield figure
        return
    try:
        with theme.use_print_colours():
            view.apply_theme()
            yield figure
    finally:
        view.apply_theme()


def show_offscreen(widget: QWidget) -> QWidget:
    """Show `widget` off screen, and return its container, which the caller must delete."""
    container = QWidget()
    container.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
    container.setAttribute(Qt.WidgetAttribute.WA_QuitOnClose, False)
    widget.setParent(container)
    container.show()
    return container


@contextmanager
def create_print_widget(create_widget: Callable[[], QWidget]) -> Iterator[QWidget]:
    """Yield a temporary off-screen widget in the light colours."""
    with theme.use_print_colours():
        container = show_offscreen(widget := create_widget())
        try:
            yield widget
        finally:
            delete(container)  # Qt crashes if a plot is destroyed at interpreter shutdown


def _paint_widget(widget: QWidget, size: QSize, painter: QPainter) -> None:
    original_size, parent = widget.size(), widget.parentWidget()
    layout = parent.layout() if parent else None
    if layout:
        layout.setEnabled(False)
    widget.resize(size)
    paint_errors: list[str] = []
    try:
        with redirect_unhandled_errors(paint_errors.append):
            if paint := getattr(widget, "paint_figure", None):
                paint(painter)
            elif isinstance(widget, QGraphicsView):
                _paint_plot(widget, painter)
            else:
                widget.render(painter, QPoint())
    finally:
        widget.resize(original_size)
        if layout:
            layout.setEnabled(True)
    if paint_errors:
        raise WorkbenchError(paint_errors[0])


def _paint_plot(plot: QGraphicsView, painter: QPainter) -> None:
    """Paint `plot` after two trial passes: an axis measures its labels only when it is painted."""
    viewport_rect = plot.viewport().rect()
    scratch_image = QImage(viewport_rect.size(), QImage.Format.Format_RGB32)
    handles = [item for item in plot.items() if isinstance(item, LimitLine)]
    for handle in handles:
        handle.hide()
    for _ in range(2):
        with QPainter(scratch_image) as scratch_painter:
            plot.render(scratch_painter, QRectF(viewport_rect), viewport_rect)
        QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
    plot.render(painter, QRectF(viewport_rect), viewport_rect)
    for handle in handles:
        handle.show()


def render_image(widget: QWidget, size: FigureSize, dots_per_inch: float = DOTS_PER_INCH) -> QImage:
    scale = dots_per_inch / MM_PER_INCH / size.pixels_per_mm
    image = QImage(size.pixels * scale, QImage.Format.Format_RGB32)
    image.fill(Qt.GlobalColor.white)
    _set_resolution(image, widget.logicalDpiX())
    with QPainter(image) as painter:
        painter.scale(scale, scale)
        _paint_widget(widget, size.pixels, painter)
    _set_resolution(image, dots_per_inch)
    return image


def _set_resolution(image: QImage, dots_per_inch: float) -> None:
    image.setDotsPerMeterX(round(dots_per_inch / MM_PER_INCH * 1000))
    image.setDotsPerMeterY(image.dotsPerMeterX())


def encode_png(image: QImage) -> bytes:
    buffer = QBuffer()
    image.save(buffer, "PNG")  # type: ignore[call-overload]
    return bytes(buffer.data().data())


def _render_svg(widget: QWidget, size: FigureSize) -> bytes:
    buffer, generator = QBuffer(), QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)
    dots_per_mm = widget.logicalDpiX() / MM_PER_INCH
    generator.setOutputDevice(buffer)
    generator.setResolution(widget.logicalDpiX())
    generator.setSize(QSizeF(size.width * dots_per_mm, size.height * dots_per_mm).toSize())
    generator.setViewBox(QRect(QPoint(), size.pixels))
    generator.setTitle(APPLICATION_NAME)
    generator.setDescription("A figure of a map")
    with QPainter(generator) as painter:
        _paint_widget(widget, size.pixels, painter)
    return bytes(buffer.data().data())


def _render_pdf(widget: QWidget, size: FigureSize) -> bytes:
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setCreator(APPLICATION_NAME)
    writer.setResolution(widget.logicalDpiX())
    exact = QPageSize.SizeMatchPolicy.ExactMatch
    writer.setPageSize(
        QPageSize(QSizeF(size.width, size.height), QPageSize.Unit.Millimeter, "", exact)
    )
    writer.setPageMargins(QMarginsF())
    with QPainter(writer) as painter:
        scale = writer.width() / size.pixels.width()
        painter.scale(scale, scale)
        _paint_widget(widget, size.pixels, painter)
    return bytes(buffer.data().data())


def render_figure(widget: QWidget, size: FigureSize, path: Path) -> Encoder:
    """Render in the format of the suffix of `path`. The returned encoder may run on any thread."""
    suffix = path.suffix.lower()
    if suffix not in FIGURE_SUFFIXES:
        raise WorkbenchError(f"A figure is saved as .png, .svg or .pdf, not as {path.name}.")
    if suffix == ".png":
        image = render_image(widget, size)
        return lambda: encode_png(image)
    data = (_render_svg if suffix == ".svg" else _render_pdf)(widget, size)
    return lambda: data


def write_figure(path: Path, encode: Encoder) -> None:
    with replace_atomically(path) as temporary:
        temporary.write_bytes(encode())
