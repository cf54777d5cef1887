"""The views and the dialog of anchored maps."""
