"""Scoring contig ends against each other, and joining contigs end to end."""
