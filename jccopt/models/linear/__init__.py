"""Linear classifiers, and the fitted record that they share with JCC."""
