"""The views of an optical assembly and its variants."""
