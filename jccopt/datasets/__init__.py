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
    """List the instances that ship with the package, by name.

    `load_instance` and the command line take these names in place of a file.

    Returns
    -------
    dict of str to Path
        Each instance's file.

    Examples
    --------
    >>> from jccopt.datasets import bundled_instances
    >>> list(bundled_instances())
    ['small-40x60-l2', 'small-wdbc-third', 'small-wine', 'tiny-plain']
    """
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("*.json"))}
