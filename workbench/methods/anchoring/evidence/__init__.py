"""The kinds of evidence, each of which links contigs to its maps.

To add one, implement `interface.EvidenceKind` in a subpackage and list it in `registry`.
"""
