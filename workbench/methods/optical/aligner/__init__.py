"""The aligner: a search finds anchors, and banded dynamic programming extends them."""
