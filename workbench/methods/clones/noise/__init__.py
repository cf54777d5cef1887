"""The noise model of a gel, and the normalized lanes that the kernels use."""
