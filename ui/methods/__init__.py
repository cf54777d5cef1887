"""The views, tools and panels of each method, one subpackage for each."""
