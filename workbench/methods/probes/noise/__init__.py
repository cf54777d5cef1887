"""The noise model of hybridization calls."""
