"""Judging models on patients that they have not seen: splits, tuning, calibration and measures."""
