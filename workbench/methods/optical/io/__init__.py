"""Readers and writers of optical mapping formats."""
