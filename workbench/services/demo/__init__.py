"""The demo project and its generator."""
