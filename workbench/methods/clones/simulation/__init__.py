"""Simulation of clone libraries, and planning of experiments."""
