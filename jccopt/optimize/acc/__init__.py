"""Alternating Clustering and Classification: the published search, and an improved one."""
