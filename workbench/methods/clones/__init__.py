"""Restriction fingerprints of clones."""
