"""Non-linear classifiers to compare with."""
