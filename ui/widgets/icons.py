"""The application icon and the icons of actions."""

from importlib.resources import files

import qtawesome
from PySide6.QtGui import QIcon

from ui.widgets import theme


def load_application_icon() -> QIcon:
    return QIcon(str(files("resources") / "icon.svg"))


def create_icon(name: str, colour: str = "") -> QIcon:
    """Return the Material Design icon `name` in the colours of the theme that is current now."""
    colours = theme.get_colours()
    return qtawesome.icon(
        f"mdi6.{name}", color=colour or colours.foreground, color_disabled=colours.neutral
    )
