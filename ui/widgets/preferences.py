"""Settings that persist between runs."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import QSettings, QStandardPaths

MAX_RECENT_PROJECTS = 8


class Preferences(QSettings):
    def __init__(self, directory: Path | None = None) -> None:
        """`directory` also holds the demo project; the default is in the user's data directory."""
        data_location = QStandardPaths.writableLocation(
            QStandardPaths.StandardLocation.GenericDataLocation
        )
        self.directory = directory or Path(data_location) / "contig-workbench"
        super().__init__(str(self.directory / "preferences.ini"), QSettings.Format.IniFormat)

    def get_value(self, key: str, default: Any) -> Any:
        return self.value(key, default, type(default))

    @property
    def recent_paths(self) -> list[Path]:
        return [Path(name) for name in self.get_value("recent", [])]

    def add_recent_path(self, path: Path) -> None:
        paths = dict.fromkeys([path, *self.recent_paths])
        self.setValue("recent", [str(recent_path) for recent_path in paths][:MAX_RECENT_PROJECTS])
