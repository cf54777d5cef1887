"""Application services behind the command line, the API and the window."""
