"""Genome maps from fingerprints, optical maps and genetic markers."""
