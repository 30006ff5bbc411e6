"""Standard output and standard error, made so that no write is lost unnoticed."""

import io
import os
from typing import Any

from jccopt.runtime.errors import OutputError


class Stream(io.RawIOBase):
    """Remembers that a write failed. It drops the later ones, so that Python's own flush at exit does not fail too."""

    def __init__(self, original: Any) -> None:
        self.has_failed = False
        # Python gives None for a stream that the shell closed. Writing to a file that is open for reading fails alike.
        self._original = original or open(os.devnull)  # noqa: SIM115

    def as_text(self) -> io.TextIOWrapper:
        """Always over a buffer, which finishes a partial write. Under PYTHONUNBUFFERED, Python would drop the rest."""
        is_prompt = self._original.line_buffering or self._original.write_through
        buffer = io.BufferedWriter(self)
        return io.TextIOWrapper(buffer, self._original.encoding, "backslashreplace", line_buffering=is_prompt)

    def write(self, data: Any) -> int:
        if not self.has_failed:
            try:
                return os.write(self.fileno(), data)
            except OSError as error:
                self.has_failed = True
                self._on_failure(error)
        return len(data)

    def _on_failure(self, error: OSError) -> None:
        """The work goes on without its messages."""

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._original.fileno()

    def isatty(self) -> bool:
        return self._original.isatty()


class ResultStream(Stream):
    """Ends the command when a write fails."""

    def _on_failure(self, error: OSError) -> None:
        raise OutputError(f"Standard output cannot be written: {error.strerror}.") from None
