"""Joining of contig segments into blocks, and detection of conflicts; see `scaffolder`."""
