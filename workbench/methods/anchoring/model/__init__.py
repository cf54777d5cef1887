"""The data model of anchoring: evidence links and scaffold layouts."""
