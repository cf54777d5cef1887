"""Genetic maps from the genotypes of a biparental population.

`io` reads the datasets, `genetics` models the cross and `qc` screens it. `building` runs `grouping`
and then `ordering`; `review` analyzes the finished map. `plugin` registers the method.
"""
