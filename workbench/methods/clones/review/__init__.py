"""Analyzers, charts and tables for the review of a map of clones."""
