"""Basic types and helpers that every layer uses."""
