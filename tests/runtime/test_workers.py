import os
import signal
import tempfile

import pytest
from cohorts import numbers

from jccopt import JCCError, evaluate, on_cluster
from jccopt.runtime.workers import Workers
from jccopt.studies.checkpoints import run_jobs


def test_a_job_that_kills_its_worker_fails_alone(tmp_path):
    def square(_, number):
        if number == 1:
            os.kill(os.getpid(), signal.SIGKILL)
        return {"square": number**2}

    first, lost, *others = run_jobs(square, None, [(number,) for number in range(8)], 2, tmp_path)
    assert [result["square"] for result in (first, *others)] == [0, 4, 9, 16, 25, 36, 49]
    assert lost == {"error": "A worker process died; it may have run out of memory."}
    assert len(list(tmp_path.iterdir())) == 7  # so the next run tries it again


def test_elsewhere_a_dead_worker_is_an_error_for_the_user():
    with pytest.raises(JCCError, match="worker process died"), Workers(None, 2, "processes") as workers:
        workers.map(lambda _: os._exit(1), [()])


def test_a_local_cluster_grows_a_forest_and_leaves_no_files():
    pytest.importorskip("distributed")
    with on_cluster("local"):
        assert "forest" in evaluate(*numbers(), "forest", folds=2, repeats=1).models
        with Workers(None, None) as workers:
            [left_behind] = workers.map(lambda _: tempfile.mkdtemp(), [()])
    assert not os.path.exists(left_behind)
