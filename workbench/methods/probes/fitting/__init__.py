"""Estimation of the noise model, and quality control of clones and probes."""
