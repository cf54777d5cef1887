"""The fingerprint models with which the clone assembler lays out hybridized clones."""
