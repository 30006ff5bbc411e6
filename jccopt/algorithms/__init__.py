"""The exact driver and the heuristics."""
