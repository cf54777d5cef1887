"""The states of a site in an alignment. UNMATCHED is false in a query and missed in a target."""

MATCHED, UNMATCHED, UNRESOLVED, OUTSIDE = range(4)
