"""Null distributions, p-values and the probability that a molecule aligns."""
