"""Review of molecules aligned to a reference."""
