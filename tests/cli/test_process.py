"""The program as a process: signals, full disks, closed pipes, and folders that cannot be written."""

import os
import resource
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import jccopt as package

HEART = shlex.quote(str(Path(__file__).parents[2] / "examples/cleveland.csv")) + " --target disease"
BOUNDS = "bounds --n-clusters 3 --n-features 212 --n-samples 27000 --n-nonzero 20"
# The program, which gets a signal when it has written a table and not yet put it in its place.
SIGNALLED_WHILE_WRITING = """
import os, signal, jccopt.cli
os.replace = lambda *_: signal.raise_signal({})
jccopt.cli.main()
"""
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and /proc")


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Starts the program in an empty folder, with `tmp` in it as the temporary folder."""
    monkeypatch.chdir(tmp_path)
    Path("tmp").mkdir()
    started = []

    def start(line, program=("-m", "jccopt"), most_bytes=None, ignored=(), env=None, **streams):
        def prepare():
            for number in (signal.SIGINT, signal.SIGHUP):
                signal.signal(number, signal.SIG_IGN if number in ignored else signal.SIG_DFL)
            if most_bytes is not None:
                resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))

        process = subprocess.Popen(
            [sys.executable, "-B", *program, *shlex.split(line)],
            env=os.environ | {"TMPDIR": str(tmp_path / "tmp")} | (env or {}),
            text=True,
            preexec_fn=prepare,
            start_new_session=True,
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams,
        )
        started.append(process)
        return process

    yield start
    for process in started:
        process.kill()


def ending(process):
    """The exit code, and the lines on standard error."""
    _, messages = process.communicate(timeout=120)
    return process.returncode, (messages or "").splitlines()


def wait_until(is_ready, process):
    while not is_ready():
        assert process.poll() is None
        time.sleep(0.005)


@pytest.mark.parametrize(("number", "ignored"), [(signal.SIGTERM, [signal.SIGINT]), (signal.SIGHUP, [])])
def test_a_signal_while_features_writes_leaves_nothing(start, jccopt, number, ignored):
    jccopt("generate events --n-rows 100 -o records")
    program = ["-c", SIGNALLED_WHILE_WRITING.format(int(number))]
    code, lines = ending(start("features records/spec.toml -o out/patients.csv", program, ignored=ignored))
    assert [*Path("out").iterdir(), *Path("tmp").iterdir()] == []
    assert (code, lines[-1]) == (128 + number, f"Stopped by {number.name}.")


def test_ctrl_c_that_a_library_turns_into_its_own_error(start):
    script = (
        "import contextlib, signal, jccopt.cli\n"
        "@jccopt.cli.app.command()\n"
        "def query():\n"
        "    with contextlib.suppress(KeyboardInterrupt):\n"
        "        signal.raise_signal(signal.SIGINT)\n"
        "    raise RuntimeError('Query interrupted')\n"
        "jccopt.cli.main()"
    )
    assert ending(start("query", ["-c", script])) == (130, ["Interrupted."])


def test_nohup_is_respected(start):
    program = ["-c", SIGNALLED_WHILE_WRITING.format(int(signal.SIGHUP))]
    assert ending(start("generate -o cohort.json", program, ignored=[signal.SIGHUP]))[0] == 0


def test_sigterm_removes_the_files_of_workers(start):
    Path("job.py").write_text(
        "import pathlib, tempfile, time\n"
        "def work(_):\n"
        "    pathlib.Path(tempfile.mkdtemp(), 'rows.csv').touch()\n"
        "    time.sleep(60)\n"
    )
    script = (
        "import job, jccopt.cli\n"
        "from jccopt.studies.checkpoints import run_jobs\n"
        "jccopt.cli.app.command('wait')(lambda: run_jobs(job.work, None, [(), ()], 2, None))\n"
        "jccopt.cli.main()"
    )
    process = start("wait", ["-c", script])
    wait_until(lambda: len(list(Path("tmp").rglob("rows.csv"))) == 2, process)
    process.terminate()
    process.wait(timeout=30)
    assert list(Path("tmp").iterdir()) == []
    assert ending(process) == (143, ["Stopped by SIGTERM."])


@needs_linux
def test_ctrl_c_while_workers_start(start):
    def has_importing_worker():
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        workers = [child for child in children if "popen_loky" in Path(f"/proc/{child}/cmdline").read_text()]
        return any("numpy" in Path(f"/proc/{worker}/maps").read_text() for worker in workers)

    process = start(f"evaluate {HEART} --model forest --n-jobs 2")
    wait_until(has_importing_worker, process)
    os.killpg(process.pid, signal.SIGINT)  # as a terminal does
    code, (_positives, *lines) = ending(process)
    assert (code, lines) == (130, ["Interrupted."])


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_output_that_is_cut_short_is_an_error(start, unbuffered):
    with open("cohort.json", "w") as file:
        process = start("generate", most_bytes=1000, env={"PYTHONUNBUFFERED": unbuffered}, stdout=file)
    assert ending(process) == (1, ["error: Standard output cannot be written: File too large."])


@needs_linux
@pytest.mark.parametrize("line", ["--help", "--version", BOUNDS])
def test_a_full_or_closed_standard_output(start, line):
    with open("/dev/full", "w") as full:
        code, [message] = ending(start(line, stdout=full))
    assert (code, message) == (1, "error: Standard output cannot be written: No space left on device.")
    reader, writer = os.pipe()
    os.close(reader)
    assert ending(start(line, stdout=writer)) == (1, ["error: Standard output cannot be written: Broken pipe."])
    os.close(writer)


@needs_linux
def test_a_full_standard_error_stops_no_work(start):
    with open("/dev/full", "w") as full:
        assert ending(start("solve --no-such-flag", stderr=full))[0] == 2
        assert ending(start("generate -o cohort.json", stderr=full))[0] == 1
    assert package.load_instance("cohort.json").n_positives


@needs_linux
@pytest.mark.parametrize("name", ["a.json", "a.csv", "a.csv.gz", "a.parquet", "a.mps"])
def test_an_output_file_on_a_full_disk(jccopt, name):
    Path(name).symlink_to("/dev/full")
    command = "export tiny-plain" if name.endswith(".mps") else "generate"
    assert jccopt(f"{command} -o {name}") == (1, "", f"error: {name}: No space left on device.\n")


def test_a_full_temporary_folder(start):
    code, lines = ending(start("solve tiny-plain --solver highs", most_bytes=1000))
    assert (code, list(Path("tmp").iterdir())) == (1, [])
    assert lines[-1] == "error: A temporary file cannot be written: File too large. Name another folder in TMPDIR."


def test_no_folder_for_caches(start):
    """A file stands where each folder would go, which stops even root."""
    shutil.copytree(Path(package.__file__).parent, "jccopt", ignore=shutil.ignore_patterns("__pycache__"))
    for module in Path("jccopt").rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    folders = ("HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "MPLCONFIGDIR", "NUMBA_CACHE_DIR")
    process = start(f"select {HEART} --n-features 3 --report page.html", env=dict.fromkeys(folders, "/dev/null/none"))
    code, lines = ending(process)
    assert (code, lines[-1]) == (0, "Wrote page.html.")
    assert any("NUMBA_CACHE_DIR" in line for line in lines)
    assert not any("/dev/null" in line for line in lines)
