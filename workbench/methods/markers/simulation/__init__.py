"""Simulated crosses, and the evaluation of maps against their truth."""
