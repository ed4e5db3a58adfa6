"""A full disk, a kill during writing, two runs on one output, and a memory cap."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest
from oracles import error_between, evolution, ising, load
from qiskit.quantum_info import Operator

import tncompile
from tncompile import files
from tncompile.cli import main

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits and devices")

ONE = "compile ising:n=3 --time 0.3 -o out/a.qasm --report out/a.json"
SERIES = "compile ising:n=3 --times 0.2,0.3 -o out --report out/a.json"
KEPT = f"{ONE} --checkpoint out/kept"
SWEEP = "sweep spec.toml -o out"
KILL_AT_SYNC = """
calls = iter(range({}))
os.fsync = lambda _: next(calls, None) is None and os.kill(os.getpid(), 9)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("out").mkdir()
    Path("out/a.qasm").write_text("precious")
    Path("spec.toml").write_text('model = "ising:n=3"\ntime = 0.3')


def run(line, prelude="", **streams):
    """The command in a process of its own, with buffered streams, after some lines of Python."""
    code = f"import os, resource, sys\n{prelude}\nfrom tncompile.cli import main\nsys.exit(main())"
    environment = os.environ | {"PYTHONUNBUFFERED": "", "PYTHONDONTWRITEBYTECODE": "1"}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    command = [sys.executable, "-c", code, *line.split()]
    return subprocess.run(command, env=environment, text=True, timeout=100, **streams)


def limit(name, size):
    return f"resource.setrlimit(resource.RLIMIT_{name}, ({size}, {size}))"


def written():
    return {
        it.name: it.read_text() for it in Path("out").iterdir() if it.suffix in (".qasm", ".json")
    }


def assert_refused(done, cause):
    assert done.returncode == 2 and cause in done.stderr and "Traceback" not in done.stderr
    assert written() == {"a.qasm": "precious"} and not list(Path("out").glob(".*"))


def assert_finished():
    """A circuit for the time 0.3 is there, and no draft."""
    texts = [it for name, it in sorted(written().items()) if it.startswith("OPENQASM")]
    assert error_between(evolution(ising(3), 0.3), Operator(load(texts[-1])).data) <= 1e-3
    assert not list(Path("out").glob(".*"))


@pytest.mark.parametrize(
    ("line", "size", "cause"),
    [
        (ONE, 0, "cannot write out/a.qasm"),
        (SERIES, 1500, "cannot write out/"),
        (KEPT, 20_000, "cannot use the checkpoint"),
        (SWEEP, 1000, "cannot use the folder"),
    ],
)
def test_a_full_disk_spoils_nothing_and_a_rerun_finishes(line, size, cause):
    assert_refused(run(line, limit("FSIZE", size)), cause)
    assert main(line.split()) == 0
    assert_finished()


def test_a_full_standard_output_fails_and_a_full_log_does_not():
    with open("/dev/full", "w") as full:
        assert_refused(run("inspect ising:n=3", stdout=full), "cannot write to standard output")
        assert run(ONE, stderr=full).returncode == 0
    assert_finished()


@pytest.mark.parametrize(("line", "syncs"), [(KEPT, 1), (SERIES, 2), (SWEEP, 2)])
def test_a_kill_during_writing_spoils_nothing_and_a_rerun_tidies_up(line, syncs, monkeypatch):
    monkeypatch.setenv("TMPDIR", os.getcwd())  # a killed sweep leaves its scratch folder
    assert run(line, KILL_AT_SYNC.format(syncs)).returncode == -signal.SIGKILL
    assert written() == {"a.qasm": "precious"} and list(Path("out").glob(".*"))
    assert main(line.split()) == 0
    assert_finished()


@pytest.mark.parametrize("series", [False, True])
def test_two_runs_leave_a_circuit_with_its_own_report(series, monkeypatch):
    times = {"times": [0.3]} if series else {"time": 0.3}
    first, second = (tncompile.compile("ising:n=3", **times, depth=it) for it in (0, 2))
    outputs, replace = ("out" if series else "out/time_0.3.qasm", "out/a.json"), Path.replace
    with ThreadPoolExecutor(1) as pool:

        def let_the_second_in(draft, place):
            monkeypatch.setattr(Path, "replace", replace)
            replace(draft, place)
            wait([pool.submit(second.write, *outputs)], timeout=0.3)

        monkeypatch.setattr(Path, "replace", let_the_second_in)
        first.write(*outputs)
    assert written()["a.json"] == second.to_json()
    assert written()["time_0.3.qasm"] == (second[0] if series else second).to_qasm()


def test_a_lock_that_is_never_released_only_delays(monkeypatch):
    import fcntl

    monkeypatch.setattr(files, "LOCK_SECONDS", 0.05)
    fcntl.flock(handle := os.open("out", os.O_RDONLY), fcntl.LOCK_EX)
    assert main(ONE.split()) == 0
    os.close(handle)
    assert_finished()


def test_a_second_run_on_a_checkpoint_is_refused_and_the_first_goes_on(capsys):
    statuses = []

    def start_another(_):
        if not statuses:
            statuses.append(main(KEPT.split()))

    tncompile.compile(
        "ising:n=3", 0.3, output="out/a.qasm", checkpoint="out/kept", progress=start_another
    )
    assert statuses == [2] and "another run is using it" in capsys.readouterr().err
    assert_finished()


@pytest.mark.parametrize("line", [KEPT, SERIES, SWEEP])
def test_a_memory_cap_is_met_or_named(line):
    assert_refused(run(line, limit("AS", 300 * 2**20)), "raise ulimit -v")
    assert run(line, limit("AS", 900 * 2**20)).returncode == 0
    assert_finished()


def test_a_job_too_large_for_the_cap_is_refused():
    line = "compile heisenberg:n=40 --time 3 --state neel -o out/a.qasm"
    assert_refused(run(line, limit("AS", 900 * 2**20)), "longest time that fits")


@pytest.mark.parametrize(
    "options",
    [
        {"time": 1, "output": "missing/a.qasm"},
        {"time": 1, "report": "out"},
        {"time": 1, "checkpoint": "missing/kept"},
        {"times": [1], "output": "out/a.qasm"},
    ],
)
def test_a_bad_output_is_refused_before_the_target_is_read(options):
    with pytest.raises(tncompile.InputError, match=r"cannot (write|make)"):
        tncompile.compile("no such file", **options)


def test_a_refused_series_leaves_no_folder():
    with pytest.raises(tncompile.InputError, match="cannot read"):
        tncompile.compile("missing.txt", times=[1], output="new/deeper")
    assert not Path("new").exists()
