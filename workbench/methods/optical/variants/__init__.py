"""Structural variants: where consensus maps and their molecules differ from a reference."""
