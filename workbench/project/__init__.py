"""The project file, its journal and its lock."""
