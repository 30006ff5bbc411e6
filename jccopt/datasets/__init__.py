"""Seeded generators and the bundled instances."""

from collections.abc import Callable
from pathlib import Path

from jccopt.datasets.cohorts import Cohort, make_counts, make_planted

__all__ = ["Cohort", "bundled_instances", "make_counts", "make_planted"]
GENERATORS: dict[str, Callable[..., Cohort]] = {"planted": make_planted, "counts": make_counts}


def bundled_instances() -> dict[str, Path]:
    """The instances that ship with the package, by name."""
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("*.json"))}
