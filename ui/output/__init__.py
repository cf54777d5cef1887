"""Figures, tables and the report, from the window and from the command line."""
