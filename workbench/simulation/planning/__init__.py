"""Shared parts of the methods' experiment planners."""
