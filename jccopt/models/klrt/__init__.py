"""K-LRT: the sum of a patient's K largest log likelihood ratios."""
