"""Contigs, and the likelihood interface that each kind of fingerprint implements."""
