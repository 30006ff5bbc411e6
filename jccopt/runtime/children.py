"""Child processes that leave it to their parent to stop them, and to remove their temporary files.

A terminal sends Ctrl-C and its hang-up to all of them too. One that is starting or idle would print a traceback.
"""

import faulthandler
import multiprocessing.resource_tracker
import os
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from joblib.externals.loky.backend import resource_tracker as loky_tracker

_IS_POSIX = os.name == "posix"  # Windows has no signal masks


@contextmanager
def starting_children() -> Iterator[None]:
    """A process that starts inside is deaf to the terminal. Our own signals wait, so that none is half started."""
    if not _IS_POSIX:
        yield
        return
    from_terminal = {signal.SIGINT, signal.SIGHUP}
    with _postponed({*from_terminal, signal.SIGTERM}):
        # These helpers are children too. Starting one unblocks SIGINT, so they go first.
        for tracker in (multiprocessing.resource_tracker, loky_tracker):
            with _blocked(from_terminal):
                tracker.ensure_running()
        with _blocked(from_terminal):
            yield


@contextmanager
def _blocked(signals: set[signal.Signals]) -> Iterator[None]:
    """In this thread, and in the threads and processes that it starts."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, signals)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextmanager
def _postponed(signals: set[signal.Signals]) -> Iterator[None]:
    """Their handlers run at the end. Blocking is not enough, since any other thread may receive them."""
    with ExitStack() as replay, ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            for number in signals:
                if callable(signal.getsignal(number)):
                    handler = signal.signal(number, lambda received, _: replay.callback(signal.raise_signal, received))
                    restore.callback(signal.signal, number, handler)
        yield


def run_as_child[Item](parent: int, scratch: str, work: Callable[..., Item], *arguments: Any) -> Item:
    """Run a job with its temporary files in the parent's folder `scratch`, since a killed child removes nothing."""
    if os.getpid() == parent:  # joblib uses threads where it cannot start processes
        return work(*arguments)
    faulthandler.disable()  # the parent reports a crash, in one line
    with ExitStack() as stack:
        stack.callback(setattr, tempfile, "tempdir", tempfile.tempdir)
        tempfile.tempdir = scratch
        if _IS_POSIX and threading.current_thread() is threading.main_thread():
            stack.enter_context(_hearing_ctrl_c())
        return work(*arguments)


@contextmanager
def _hearing_ctrl_c() -> Iterator[None]:
    """So that a solve can answer with its best solution so far."""
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)  # this drops one that was meant for earlier work
    signal.signal(signal.SIGINT, handler)
    before = signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
