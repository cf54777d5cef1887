"""Clone maps as evidence for anchoring."""
