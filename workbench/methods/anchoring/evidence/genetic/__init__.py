"""Genetic maps as evidence for anchoring."""
