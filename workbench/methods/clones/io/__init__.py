"""Readers and writers of clone fingerprints and their maps."""
