"""Readers of hybridization tables."""
