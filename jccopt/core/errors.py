"""The errors that jccopt raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches

from jccopt.core.text import listed

MOST_LISTED = 20  # names in one message


class JCCError(Exception):
    """The base of every error whose message is meant for the user.

    Examples
    --------
    >>> from jccopt import JCCError, load_instance
    >>> try:
    ...     load_instance("tiny-plain").replace(n_clusters=0)
    ... except JCCError as error:
    ...     print(error)
    n_clusters must be a whole number from 1 to 100, not 0.
    """


class InputError(JCCError, ValueError):
    """Data, settings or a choice of solver that cannot be used. It is also a `ValueError`.

    Examples
    --------
    >>> from jccopt import JCCProblem
    >>> JCCProblem(positives=[[1.0, 2.0]], negatives=[[0.0]])
    Traceback (most recent call last):
    jccopt.core.errors.InputError: The positives have 2 features and the negatives 1.
    """


class SolverError(JCCError, RuntimeError):
    """A solver failed, or gave an answer that did not pass its check. It is also a `RuntimeError`.

    Examples
    --------
    >>> from jccopt import SolverError, load_instance, solve_acc
    >>> try:
    ...     solve_acc(load_instance("small-wine"), "osqp", options={"max_iter": 1})
    ... except SolverError as error:
    ...     print(str(error).split()[0])
    osqp
    """


def unknown(kind: str, name: object, known: Iterable[object]) -> InputError:
    """An error for a name that is not among `known`, with the nearest one that is."""
    return InputError(f"Unknown {kind} {name!r}.{alternatives(name, known)}")


def alternatives(name: object, known: Iterable[object]) -> str:
    """Sentences to follow an error: the nearest known name, and the first of all."""
    names = [str(other) for other in known]
    by_lower_case = {other.lower(): other for other in names}
    nearest = get_close_matches(str(name).lower(), by_lower_case, n=1, cutoff=0.5)
    hint = f" Did you mean {by_lower_case[nearest[0]]!r}?" if nearest else ""
    return f"{hint} Choose from: {listed(names, MOST_LISTED)}."


def require(is_consistent: object, parts: str) -> None:
    """For the parts of a stored file that must agree."""
    if not is_consistent:
        raise InputError(f"Its {parts} do not fit together.")
