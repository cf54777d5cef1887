"""The contig view: one group, with its items packed in lanes under its tracks."""
