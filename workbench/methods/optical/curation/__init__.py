"""The consensus and variants of an assembly after the curator's edits."""
