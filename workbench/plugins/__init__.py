"""The interfaces that a method implements, and the registry of methods."""
