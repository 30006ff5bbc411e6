"""Failures of the machine, rather than of the input or of a solver."""

import errno

from jccopt.core.errors import JCCError

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)  # on the disk, in the user's quota, or under `ulimit -f`


class OutputError(JCCError, OSError):
    """A result could not be written in full."""


class WorkerError(JCCError, RuntimeError):
    """A worker process died without an answer."""

    def __init__(self, message: str = "A worker process died; it may have run out of memory.") -> None:
        super().__init__(message)
