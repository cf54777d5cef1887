"""The views of hybridization data."""
