"""Fitting of the noise model to a library."""
