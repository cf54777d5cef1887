"""Qt building blocks that do not depend on the session: widgets, theme and background tasks."""
