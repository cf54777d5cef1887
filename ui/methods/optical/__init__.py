"""The views of optical maps."""
