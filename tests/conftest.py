import shlex
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from jccopt import cli

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    def refused(self, *words):
        """Exit code 2, nothing on standard output, and one line of error that holds all the words."""
        errors = [line for line in self.err.splitlines() if line.startswith("error: ")]
        assert (self.code, self.out, len(errors)) == (2, "", 1), self
        assert all(word in errors[0] for word in words), errors[0]
        return True


@pytest.fixture
def jccopt(capsys, tmp_path, monkeypatch):
    """Runs a command line in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        capsys.readouterr()
        code = cli.run(shlex.split(line))
        return Ran(code, *capsys.readouterr())

    return run
