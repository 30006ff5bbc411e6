"""Scikit-learn estimators, and the named pipelines that take raw tables."""
