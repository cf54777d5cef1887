"""Doubts, edits, tables and charts of an anchored map, all reached through `analyzer`."""
