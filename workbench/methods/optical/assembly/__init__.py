"""Consensus maps from molecules, with or without a reference."""
