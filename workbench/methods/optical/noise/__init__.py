"""The optical noise model: its parameters, its generative form and its estimation."""
