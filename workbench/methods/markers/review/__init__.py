"""Doubts, edits, tables and charts of a finished genetic map. `analyzer` is the entry point."""
