"""Dialogs. None of them blocks: each reports its result through a callback."""
