"""Quality control of markers, individuals and whole populations."""
