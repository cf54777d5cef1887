"""Analyzers, doubts, charts, tables and messages for optical maps."""
