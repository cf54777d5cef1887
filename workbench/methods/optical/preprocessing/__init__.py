"""Input preparation for both recipes: molecule naming, filtering and validation."""
