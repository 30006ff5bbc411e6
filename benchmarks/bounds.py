"""What the exact solver proves of whole tables, and how its solutions compare with ACC's."""

from statistics import mean

from benchmarks import tables
from benchmarks.common import INSTANCES, header, row
from jccopt import load_instance, problem_from_table, read_table, solve_acc, solve_exact
from jccopt.datasets import make_counts

SECONDS = 60
NAMES = ("cleveland", "heart_failure", "pima", "gbsg", "vitals")


def _problem(name, data, **settings):
    if name == "cleveland":  # with its codes as numbers, so that it has 13 features
        table = read_table(data / "heart_cleveland/processed.cleveland.data", header=False)
        return problem_from_table(table.drop(columns="13"), table["13"] > 0, **settings)
    features, outcome, _ = getattr(tables, name)(data)
    return problem_from_table(features, outcome, **settings)


def _print_bounds(problems):
    header("Table", "Positives", "Negatives", "Features", "Objective", "Bound after 5 s", f"After {SECONDS} s")
    shares = []
    for name, problem in problems:
        result = solve_exact(problem, time_limit=SECONDS)
        early = max([0, *(point.lower_bound or 0 for point in result.trace if point.seconds <= 5)])
        shares.append(result.lower_bound / result.objective)
        sizes = (f"{size:,}" for size in (problem.n_positives, problem.n_negatives, problem.n_features))
        row(name, *sizes, result.objective, f"{early / result.objective:.1%}", f"{shares[-1]:.1%}")
    return shares


def bounds(arguments):
    if arguments.data is None:
        print("This suite needs --data.")
        return
    shares = _print_bounds((name, _problem(name, arguments.data)) for name in arguments.tables or NAMES)
    print(f"\nMean {mean(shares):.1%}, least {min(shares):.1%}.")


def other_bounds(arguments):
    """Harder settings. Cohesion is scaled to the table, so that it is a large part of the objective."""
    if arguments.data is None:
        print("This suite needs --data.")
        return

    def problems():
        for name in ("cleveland", "vitals"):
            problem = _problem(name, arguments.data)
            yield f"{name}, three clusters", _problem(name, arguments.data, n_clusters=3)
            cohesion = 0.5 / (problem.n_positives * problem.n_features)
            yield f"{name}, cohesion {cohesion:.1g}", problem.replace(cohesion=float(f"{cohesion:.1g}"))
        yield "support2", _problem("support2", arguments.data)
        yield "Count cohort, three clusters", make_counts(random_state=arguments.seed).problem()

    _print_bounds(problems())


def incumbents(arguments):
    """`solve_exact` with just the time that default ACC took."""
    if arguments.data is None:
        print("This suite needs --data.")
        return
    header("Table", "Clusters", "ACC, s", "Exact against ACC")
    solve_exact(load_instance("tiny-plain"))
    for name in arguments.tables or (*NAMES, "support2"):
        for n_clusters in (2, 3):
            problem = _problem(name, arguments.data, n_clusters=n_clusters)
            acc = solve_acc(problem, random_state=arguments.seed)
            exact = solve_exact(problem, time_limit=acc.seconds, random_state=arguments.seed)
            row(name, n_clusters, acc.seconds, f"{exact.objective / acc.objective - 1:+.3%}")


def attack(_):
    result = solve_exact(load_instance(INSTANCES / "open-cleveland.json"), time_limit=600)
    bracket = f"from {result.lower_bound:.3f} to {result.objective:.3f}"
    print(f"`open-cleveland`: {result.status}, {bracket}, gap {result.gap:.1%}.")
