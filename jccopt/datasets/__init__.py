"""Seeded generators and the bundled instances."""

from collections.abc import Callable
from pathlib import Path

from jccopt.datasets.cohorts import Cohort, make_counts, make_planted
from jccopt.datasets.tables import Table, make_causal, make_variants

__all__ = ["Cohort", "Table", "bundled_instances", "make_causal", "make_counts", "make_planted", "make_variants"]
GENERATORS: dict[str, Callable[..., Cohort | Table]] = {
    "planted": make_planted,
    "counts": make_counts,
    "variants": make_variants,
    "causal": make_causal,
}


def bundled_instances() -> dict[str, Path]:
    """The instances that ship with the package, by name."""
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("*.json"))}
