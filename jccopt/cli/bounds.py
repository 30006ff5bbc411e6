import math
from typing import Annotated

from typer import Option

from jccopt.cli import options
from jccopt.cli.output import print_json


def bounds(
    n_features: Annotated[int, Option(help="Features of the table.")],
    n_clusters: Annotated[int, Option(help="Clusters of positives.")] = 2,
    n_samples: Annotated[int | None, Option(help="Training rows, for the generalization gap.")] = None,
    n_nonzero: Annotated[int | None, Option(help="Weights of one classifier, for the sample size.")] = None,
    epsilon: Annotated[float, Option(help="Allowed excess of test error over training error.")] = 0.1,
    delta: Annotated[float, Option(help="Probability that a bound fails.")] = 0.05,
    json: options.Json = False,
) -> None:
    """Work out the VC dimension, the generalization gap and the sample size."""
    from jccopt.bounds import generalization_gap, sample_size, vc_dimension
    from jccopt.core.checks import number, share

    share("delta", delta, positive=True)
    number("epsilon", epsilon, positive=True)
    dimension = vc_dimension(n_clusters, n_features)
    values: dict[str, float | None] = {"vc_dimension": dimension}
    lines = [f"VC dimension (Theorem 4.4): at most {dimension:,.1f}."]
    if n_samples is not None:
        gap = generalization_gap(n_samples, dimension, delta)
        is_finite = gap < math.inf
        is_vacuous = gap >= 1  # no error rate exceeds 1
        values |= {"generalization_gap": gap if is_finite else None, "vacuous": is_vacuous}
        verdict = f"at most {gap:.4g}" if is_finite else "no bound with fewer samples than the VC dimension"
        if is_vacuous:
            verdict += "; vacuous"
        lines.append(f"Generalization gap (Corollary 4.5): {verdict}.")
    if n_nonzero is not None:
        size = sample_size(n_nonzero, n_features, epsilon, delta)
        values["sample_size"] = size
        lines.append(f"Sample size (Theorem 4.2): {size:,} rows for an excess error of at most {epsilon:g}.")
    if json:
        print_json(values)
    else:
        print(*lines, sep="\n")
