"""Copy number from the coverage of aligned molecules."""
