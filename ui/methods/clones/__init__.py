"""The views and tools of the clone method."""
