"""Linkage grouping: `bubbles` are linked into `chains`, which define the `groups`."""
