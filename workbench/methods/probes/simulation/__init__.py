"""Simulation and planning of hybridization experiments."""
