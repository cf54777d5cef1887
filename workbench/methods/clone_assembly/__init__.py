"""Assembly of clones into contigs, shared by restriction and hybridization fingerprints."""
