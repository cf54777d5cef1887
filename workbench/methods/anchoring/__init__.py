"""Anchoring of contigs on chromosomes, using genetic, optical and clone maps together.

`pipeline` runs three stages: `evidence` converts each map to the links of `model`, `scaffolding`
joins contigs into blocks and finds conflicts, and `ordering` lays out each chromosome. `review`
analyzes the finished map from its stored `AnchoringResult`.
"""
