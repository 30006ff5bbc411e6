"""Problems, solutions, their objective and results. NumPy only."""
