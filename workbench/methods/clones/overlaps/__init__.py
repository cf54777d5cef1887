"""Screening and scoring of pairs of clones."""
