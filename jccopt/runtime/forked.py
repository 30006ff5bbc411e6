"""Work that has no time limit of its own, in a process that we can end."""

import os
import pickle
import signal
import warnings
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import Pipe

from jccopt.core.errors import SolverError
from jccopt.runtime.monitor import SIGNAL_SECONDS


def until_stopped[Answer](work: Callable[[], Answer], should_stop: Callable[[], bool]) -> Answer | None:
    """The work's answer, or None if it was ended first. It sees our memory as it is, and cannot change it.

    Windows cannot fork, so there the work runs to its end.
    """
    if not hasattr(os, "fork"):
        return work()
    ours, theirs = Pipe(duplex=False)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of threads, which it does not use
        child = os.fork()
    if not child:
        try:
            os.setsid()  # so that its own children end with it, and only we hear Ctrl-C
            theirs.send_bytes(_outcome(work))
        finally:
            os._exit(0)
    theirs.close()
    try:
        while not ours.poll(SIGNAL_SECONDS):
            if should_stop():
                return None
        answer, error = pickle.loads(ours.recv_bytes())
    except EOFError:
        raise SolverError("The solver's process died.") from None
    finally:
        for kill in (os.killpg, os.kill):  # it may not have its group yet
            with suppress(ProcessLookupError, PermissionError):
                kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        ours.close()
    if error is not None:
        raise error
    return answer


def _outcome(work: Callable[[], object]) -> bytes:
    try:
        return pickle.dumps((work(), None))
    except Exception as error:
        return pickle.dumps((None, error))
