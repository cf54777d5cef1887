"""Markers as genotype likelihoods: read depths in any cross, and all calls of outbred families.

`population` fits each marker's parental genotypes, phases and errors, and turns it into the calls
that `ordering` takes. `framework` finds the linkage groups, and `group_fitting` orders each.
"""
