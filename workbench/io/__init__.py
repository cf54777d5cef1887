"""Text decoding, table parsing and atomic writes, shared by every reader and writer."""
