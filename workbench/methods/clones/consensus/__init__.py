"""Consensus bands of a contig, and the likelihood model built on them."""
