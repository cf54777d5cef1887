"""Errors whose text is written for the user."""

from pathlib import Path

TRUNCATION_HINT = "; the file may be cut off"


class WorkbenchError(Exception):
    """Shown as a plain message, never with a traceback."""


class InputError(WorkbenchError):
    """A file that cannot be used as it is."""

    def __init__(self, path: Path | str, cause: str, line: int | None = None) -> None:
        super().__init__(path, cause, line)
        self.path = path
        self.cause = cause
        self.line = line

    def __str__(self) -> str:
        location = f"{self.path}, line {self.line}" if self.line else self.path
        return f"{location}: {self.cause}"


class EditError(WorkbenchError):
    """An edit that does not apply to this map or selection."""


class ProtectedFileError(WorkbenchError):
    """An output would replace a project, an imported file or another program's file."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.reason} Nothing was written; choose another name, or use --force."


class ProjectConflictError(WorkbenchError):
    """Another program changed the open project's file. Both versions are on disk."""


class Cancelled(WorkbenchError):
    def __str__(self) -> str:
        return "Cancelled."


def format_error(error: WorkbenchError | OSError) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)
