"""The merging of several datasets into one clone library."""
