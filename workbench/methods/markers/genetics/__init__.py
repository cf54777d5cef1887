"""Cross types, two-point linkage, and the genotypes of a mapping population."""
