"""Personalized decision paths, their ensembles, and the tree that they are compared with."""
