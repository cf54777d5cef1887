"""Icons, style and demo recipes."""
