"""The map model that every method shares, and its edits."""
