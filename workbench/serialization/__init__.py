"""Declared records, their array shapes, and their encoding as JSON, frames and HDF5."""
