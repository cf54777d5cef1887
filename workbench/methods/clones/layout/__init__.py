"""What follows from a finished layout: buried clones, the tiling path and the scale."""
