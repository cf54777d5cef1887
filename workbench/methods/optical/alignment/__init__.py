"""The result of aligning molecules to a reference, and its conversion to a map."""
