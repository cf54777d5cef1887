"""Readers and writers of linkage-mapping file formats."""
