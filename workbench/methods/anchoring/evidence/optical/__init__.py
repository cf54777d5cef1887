"""Optical consensus maps as evidence for anchoring."""
