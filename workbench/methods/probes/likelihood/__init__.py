"""Likelihood ratios of clone pairs and of whole layouts."""
