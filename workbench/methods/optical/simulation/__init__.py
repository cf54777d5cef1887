"""Simulated optical mapping experiments and their evaluation."""
