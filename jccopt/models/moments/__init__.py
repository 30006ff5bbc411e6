"""The moment kernel: each row as a distribution over its features, and that distribution's moments."""
