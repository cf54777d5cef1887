"""Existing scaffolds, from an AGP file, as evidence for anchoring."""
