"""Simulated genomes, and the accuracy of anchoring on them."""
