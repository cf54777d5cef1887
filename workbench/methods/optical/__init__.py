"""Optical maps: single molecules, aligned to a reference or to each other."""
