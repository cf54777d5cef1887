"""Scores, doubts, charts and tables for the review of a map of clone contigs."""
