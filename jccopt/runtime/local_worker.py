"""What each worker of our own Dask cluster runs when it starts."""

import signal
import tempfile
from typing import Any


def dask_setup(worker: Any) -> None:
    """Dask looks for this name."""
    tempfile.tempdir = worker.local_directory  # which the parent removes, since a killed worker removes nothing
    # A job scheduler sends it to every process. The parent closes the cluster, and must find it whole.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
