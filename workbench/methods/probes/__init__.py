"""Maps from hybridization fingerprints: tables of which probes hybridize to which clones."""
