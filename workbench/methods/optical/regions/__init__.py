"""Regions of site maps: interval arithmetic, assembly gaps and tandem arrays."""
