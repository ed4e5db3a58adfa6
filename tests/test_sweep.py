"""Sweeps: the spec, the folder, and real workers that die."""

import csv
import json
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from oracles import error_between, evolution, ising, load, operator
from qiskit.quantum_info import Operator

import tncompile
from tncompile.cli import main
from tncompile.workflows.sweep import cluster, grid
from tncompile.workflows.sweep.folder import opened_folder
from tncompile.workflows.sweep.spec import read_spec
from tncompile.workflows.sweep.table import to_csv

ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(tncompile.__file__).parents[1])}
PLAIN = 'model = "ising"\nsize = 3\ntime = 0.5\n'
CHEAP = {"model": "ising", "size": 3, "ansatz": "formula", "gate": "rzz"}


def points(folder, text):
    (folder / "grid.toml").write_text(text)
    return grid.grid_points(read_spec(folder / "grid.toml"))


def table(folder):
    with open(folder / "results.csv", newline="") as file:
        return list(csv.DictReader(file))


def check_row(folder, row, hamiltonian):
    unitary = Operator(load((folder / row["qasm"]).read_text())).data
    error = error_between(evolution(hamiltonian, float(row["time"])), unitary)
    assert float(row["error"]) == pytest.approx(error, rel=0.01, abs=1e-12)
    assert error <= float(row["goal_error"])
    report = json.loads((folder / row["report"]).read_text())
    assert report["error"] == float(row["error"])
    return report


def until(condition):
    deadline = time.monotonic() + 180
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def compiling(parent, moment=None):
    """The processes under this one that are compiling a point, at this time if one is given."""
    found = []
    for child in psutil.Process(parent).children(recursive=True):
        with suppress(psutil.Error, OSError):
            if "tncompile.workflows.sweep.child" in (words := child.cmdline()):
                order = json.loads(Path(words[-1], "order.json").read_text())
                found += [child] * (moment in (None, order["arguments"]["time"]))
    return found


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize(
    "text",
    [
        '[Grid]\nMODELS = ["Ising"]\nSizes = [3, 3]\ntimes = [0.5, 5e-1]\n[options]\ngate = "CZ"',
        'targets = ["ising:g=0.750, N=3", "ising:n=3"]\ntimes = "0.5"\nerrors = 1e-3\nseeds = [0]',
        '\ufeff[sweep]\r\nhamiltonian = "ising"\r\nn = 3\r\ntime = 0.5\r\nrandom-field = 0',
    ],
)
def test_spellings_of_one_point(tmp_path, text):
    assert [it.name for it in points(tmp_path, text)] == [points(tmp_path, PLAIN)[0].name]


def test_axes_reach_the_targets_that_have_them(tmp_path):
    (tmp_path / "c.qasm").write_text('OPENQASM 2.0;\ninclude "qelib1.inc";\nqreg q[2];\n')
    text = 'models = ["ising", "hubbard", "ising:n=9"]\nfile = "c.qasm"\nsizes = [2]\ng = [1, 2]\n'
    found = points(tmp_path, text + "time = 1\ncoupling = [[0, 1]]")
    assert [(it.arguments["target"], it.arguments["time"]) for it in found] == [
        ("ising:n=2,g=1", 1),
        ("ising:n=2,g=2", 1),
        ("hubbard:sites=2", 1),
        ("ising:g=1,n=9", 1),
        ("ising:g=2,n=9", 1),
        ("c.qasm", None),
    ]
    assert all(it.arguments["coupling"] == [[0, 1]] for it in found)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PLAIN + "erors = 1e-3", "did you mean errors"),
        (PLAIN + "times = [1]", "given twice"),
        (PLAIN + "errors = [1e-3, 2]", "below 1"),
        (PLAIN + "seeds = []", "empty"),
        (PLAIN + "seeds = [1, true]", "whole number"),
        (PLAIN + "Jz = 1", "applies to no target"),
        (PLAIN + "state = 101", "in quotes"),
        (PLAIN + 'file = "absent.txt"', "no file"),
        (PLAIN + "[ising]\ng = 1", "unknown table"),
        (PLAIN + "gate = cz", "line 4"),
        (PLAIN + f"seeds = {list(range(101))}\ndepths = {list(range(100))}", "10,000"),
        ('model = "ising"\ntime = 1', "needs a size"),
        ('model = "ising"\nsizes = [4, 2.5]\ntime = 1', "whole number"),
        ('model = "ising:n=3"', "evolution time"),
        ("", "nothing to compile"),
    ],
)
def test_a_bad_spec_is_refused_with_nothing_written(tmp_path, capsys, text, cause):
    (tmp_path / "grid.toml").write_text(text)
    assert main(["sweep", str(tmp_path / "grid.toml")]) == 2
    assert cause in capsys.readouterr().err
    assert os.listdir(tmp_path) == ["grid.toml"]


def test_whatever_decides_a_result_renames_its_point(tmp_path, monkeypatch):
    def name(terms="1 X0 X1", edges="0 1", more=""):
        (tmp_path / "h.txt").write_text(terms)
        (tmp_path / "edges.txt").write_text(edges)
        return points(tmp_path, f'file = "h.txt"\ntime = 1\ncoupling = "edges.txt"\n{more}')[0].name

    names = [name(), name(), name(terms="2 X0 X1"), name(edges="1 0"), name(more="seed = 1")]
    monkeypatch.setattr(grid, "POINT_FORMAT", 0)
    assert names[0] == names[1] and len({*names, name()}) == 5


def test_text_stays_text():
    cells = ["=1+1", " @a", "-1 X0", "0101", "ising", 'a,"b"\nc', -0.5]
    _, read = csv.reader(to_csv("abcdefg", [dict(enumerate(cells))]).splitlines(keepends=True))
    assert read == ["'=1+1", "' @a", "'-1 X0", "'0101", "ising", 'a,"b"\nc', "-0.5"]


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    """A script with no main guard runs a model, a file and a broken file, from another folder."""
    folder = tmp_path_factory.mktemp("sweep")
    (folder / "h.txt").write_text("1.0 X0 X1\n0.5 Z0\n")
    (folder / "=bad.txt").write_text("1.0 X0 X1\n0.5 Q7 ?\n")
    (folder / "grid.toml").write_text(PLAIN + 'files = ["=bad.txt", "h.txt"]\ngate = "su4"')
    (folder / "script.py").write_text(
        "import psutil, tncompile\n"
        "def show(_):\n"
        "    print(*(it.laddr.ip for it in psutil.Process().net_connections()))\n"
        f"tncompile.sweep({str(folder / 'grid.toml')!r}, progress=show)"
    )
    command = [sys.executable, folder / "script.py"]
    return folder, subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True)


@pytest.fixture
def finished(first_run, tmp_path):
    """A copy of that sweep, without the file that fails."""
    shutil.copytree(first_run[0], tmp_path, dirs_exist_ok=True)
    (tmp_path / "grid.toml").write_text(PLAIN + 'file = "h.txt"\ngate = "su4"')
    return tmp_path / "grid.toml", tmp_path / "grid-results"


def test_local_sweep(first_run):
    folder, process = first_run[0] / "grid-results", first_run[1]
    assert (process.returncode, process.stderr) == (0, "")
    assert set(process.stdout.split()) <= {"127.0.0.1"}
    model, bad, file = table(folder)
    check_row(folder, model, ising(3))
    report = check_row(folder, file, operator([("XX", [0, 1], 1), ("Z", [0], 0.5)], 2))
    assert report["target"] == "h.txt"
    assert bad["status"] == "failed" and bad["message"].startswith("'=bad.txt, line 2")
    assert len(os.listdir(folder)) == 6  # so no checkpoint is left


def test_a_rerun_tries_only_the_failed_point(first_run, tmp_path, capsys):
    shutil.copytree(first_run[0], tmp_path, dirs_exist_ok=True)
    before = table(tmp_path / "grid-results")
    assert main(["sweep", str(tmp_path / "grid.toml")]) == 1
    assert "2 done, 0 not met, 1 failed (2 from an earlier run)" in capsys.readouterr().err
    assert table(tmp_path / "grid-results") == before


def test_damaged_and_edited_files_are_named_and_kept(finished):
    spec, folder = finished
    circuit = folder / table(folder)[2]["qasm"]
    whole = circuit.read_text()
    circuit.write_text(whole[:50])
    (folder / "results.csv").write_text("my notes")
    result = tncompile.sweep(spec)
    assert result.met and result.resumed == 1 and circuit.read_text() == whole
    assert str(circuit) in result.notes[0] and str(result.csv) in result.notes[1]
    assert Path(f"{circuit}.1.bak").read_text() == whole[:50]
    assert (folder / "results.csv.1.bak").read_text() == "my notes"


def test_a_folder_that_cannot_be_trusted_is_refused(finished):
    spec, folder = finished
    before = table(folder)
    with opened_folder(folder, print), pytest.raises(tncompile.InputError, match="another sweep"):
        tncompile.sweep(spec)
    with closing(sqlite3.connect(folder / "ledger.sqlite")) as ledger:
        ledger.execute("PRAGMA user_version = 99")
    with pytest.raises(tncompile.InputError, match="has format 99"):
        tncompile.sweep(spec)
    (folder / "ledger.sqlite").write_text("damaged" * 100)
    with pytest.raises(tncompile.InputError, match=r"ledger\.sqlite is damaged"):
        tncompile.sweep(spec)
    assert table(folder) == before


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_stopped_sweep_leaves_a_checkpoint_and_no_process(tmp_path, sent, status):
    (tmp_path / "grid.toml").write_text('model = "ising:n=50"\ntime = 2\nerror = 1e-7')
    # A shell's background jobs inherit a Ctrl-C that is ignored.
    script = (
        "import signal; signal.signal(2, signal.default_int_handler); import tncompile.__main__"
    )
    command = [sys.executable, "-c", script, "sweep", tmp_path / "grid.toml"]
    with subprocess.Popen(command, env=ENVIRONMENT) as process:
        try:
            until(lambda: list(tmp_path.glob("*/*.checkpoint")))
            (child,) = compiling(process.pid)
        finally:
            process.send_signal(sent)
    assert process.returncode == status
    until(lambda: has_ended(child))
    assert list(tmp_path.glob("*/*.checkpoint")) and table(tmp_path / "grid-results") == []


def killing(run, victims):
    """The result of `run`, while any of the `victims` is killed on sight."""
    with ThreadPoolExecutor(1) as pool:
        pending = pool.submit(run)
        while not pending.done():
            with suppress(psutil.NoSuchProcess):
                for victim in victims():
                    victim.kill()
            time.sleep(0.01)
        return pending.result()


def test_a_point_whose_process_keeps_dying_fails_alone(tmp_path):
    result = killing(
        lambda: tncompile.sweep(CHEAP | {"times": [0.1, 0.2]}, output=tmp_path),
        lambda: compiling(os.getpid(), 0.1),
    )
    assert [it["status"] for it in result.rows] == ["failed", "done"]
    assert "died 3 times" in result.rows[0]["message"]


@contextmanager
def dask_cluster(folder, workers, allowed_failures=3):
    """`dask scheduler`, and `dask worker` with each of these options, all on loopback."""
    environment = ENVIRONMENT | {
        "DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": str(allowed_failures),
        "DASK_TEMPORARY_DIRECTORY": str(folder),
    }
    private = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0 --scheduler-file s"
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "dask", *f"{it} {private}".split()], env=environment, cwd=folder
        )
        for it in ("scheduler --port 0", *(f"worker {it}" for it in workers))
    ]
    try:
        until(lambda: (folder / "s").exists() and (folder / "s").read_text().endswith("}"))
        yield json.loads((folder / "s").read_text())["address"], processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_killed_worker_loses_and_doubles_nothing(tmp_path):
    times, folder = [0.1, 0.2, 1e9, 0.3], tmp_path / "out"
    with (
        ThreadPoolExecutor(1) as pool,
        dask_cluster(tmp_path, ["--nthreads 1 --no-nanny"] * 2) as (address, (_, *workers)),
    ):
        spec = CHEAP | {"times": times}
        pending = pool.submit(tncompile.sweep, spec, output=folder, scheduler=address)
        until(lambda: [it for it in workers if compiling(it.pid)])[0].kill()
        assert not pending.result().met
    rows = table(folder)
    assert [float(it["time"]) for it in rows] == times
    assert "past the limit" in rows.pop(2)["message"]
    for row in rows:
        check_row(folder, row, ising(3))
    assert len(list(folder.glob("*.qasm"))) == 3


def test_a_point_that_kills_workers_fails_alone_and_a_lost_scheduler_is_named(tmp_path):
    def run(times, progress=None):
        spec = CHEAP | {"times": times}
        return tncompile.sweep(spec, output=tmp_path / "out", scheduler=address, progress=progress)

    with dask_cluster(tmp_path, ["--nthreads 2"], 0) as (address, (scheduler, nanny)):
        result = killing(
            lambda: run([0.1, 0.2]),
            lambda: [it for child in compiling(nanny.pid, 0.2) for it in (child.parent(), child)],
        )
        assert [it["status"] for it in result.rows] == ["done", "failed"]
        assert "worker died" in result.rows[1]["message"]
        with pytest.raises(tncompile.InputError, match="connection to the scheduler was lost"):
            run([0.1, 0.3], lambda _: scheduler.kill())
    assert [it["status"] for it in table(tmp_path / "out")] == ["done"]


def test_an_unreachable_scheduler(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as deaf, pytest.raises(tncompile.InputError, match="cannot reach"):
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        tncompile.sweep(CHEAP | {"time": 1}, output=tmp_path / "out", scheduler=address)
    with pytest.raises(tncompile.InputError, match="an address such as"):
        tncompile.sweep(CHEAP | {"time": 1}, output=tmp_path / "out", scheduler="127.0.0.1:port")
    assert not os.listdir(tmp_path)
