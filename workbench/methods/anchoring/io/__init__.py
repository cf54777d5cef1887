"""The files that anchoring reads and writes."""
