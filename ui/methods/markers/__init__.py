"""The views of a genetic map."""
