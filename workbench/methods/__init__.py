"""One package for each kind of evidence."""
