"""Order, bins and distances within one linkage group. `layouts` is the entry point.

A `LocusOrder` assigns markers to ordered loci, and `hmm` infers the genotypes along it.
"""
