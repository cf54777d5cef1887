"""Shared parts of simulation: truth tables, accuracy metrics and experiment planning."""
