"""The errors that jccopt raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches


class JCCError(Exception):
    """Base of every error with a message meant for the user."""


class InputError(JCCError, ValueError):
    """Data, settings or a choice of solver that cannot be used."""


class SolverError(JCCError, RuntimeError):
    """A solver failed, or gave an answer that did not pass its check."""


def unknown(kind: str, name: object, known: Iterable[object]) -> InputError:
    """An error for a name that is not among `known`, with the nearest one that is."""
    return InputError(f"Unknown {kind} {name!r}.{alternatives(name, known)}")


def alternatives(name: object, known: Iterable[object]) -> str:
    names = [str(each) for each in known]
    by_lower_case = {each.lower(): each for each in names}
    nearest = get_close_matches(str(name).lower(), by_lower_case, n=1, cutoff=0.5)
    hint = f" Did you mean {by_lower_case[nearest[0]]!r}?" if nearest else ""
    listed = ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
    return f"{hint} Choose from: {listed}."


def require(is_consistent: object, parts: str) -> None:
    """For the parts of a stored file that must agree."""
    if not is_consistent:
        raise InputError(f"Its {parts} do not fit together.")
