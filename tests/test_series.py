"""--times and --checkpoint."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from oracles import check, check_against, evolution, ising, operator
from test_state import bits
from test_state import check as check_state

import tncompile
from tncompile.cli import main
from tncompile.optimize.descent import Descent
from tncompile.targets import target


def test_each_time_gets_its_own_true_error():
    times, hamiltonian = [0.6, -0.3, 0, 0.3], ising(5) + operator([("", [], 0.7)], 5)
    series = tncompile.compile(hamiltonian, times=times, gate="rzz")
    assert series.met and series.times == tuple(times)
    for moment, result in zip(times, series, strict=True):
        check(result, hamiltonian, moment)
        assert result.options["time"] == moment


def test_the_target_is_evolved_once(monkeypatch):
    lengths, build = [], target.evolution_mpo

    def watched(system, *rest):
        lengths.append(system.couplings.max())
        return build(system, *rest)

    monkeypatch.setattr(target, "evolution_mpo", watched)
    series = tncompile.compile(ising(8), times=[0.2, 0.4, 0.6], gate="su4", depth=3)
    check(series[2], ising(8), 0.6)
    assert max(lengths) == pytest.approx(0.2)


def test_a_series_for_one_state():
    series = tncompile.compile(ising(15), times="0.3, 0.6", state="neel", gate="su4", error=1e-2)
    for moment, result in zip(series.times, series, strict=True):
        check_state(result, ising(15), moment, bits("010101010101010"))


def test_a_time_dependent_series():
    coupling = operator([("ZZ", [0, 1], 1), ("Z", [0], 0.5)], 2)
    series = tncompile.compile([(coupling, np.cos)], times=[0.5, 1.0])
    for moment, result in zip(series.times, series, strict=True):
        check_against(result, evolution(coupling, np.sin(moment)))


def test_a_state_follows_each_times_own_layout():
    bonds = operator([("XX", [0, 2], 1), ("XX", [2, 1], 0.5), ("XX", [1, 3], 0.7)], 4)
    series = tncompile.compile([(bonds, np.cos)], times=[0, 0.5], state="1100")
    for moment, result in zip(series.times, series, strict=True):
        check_state(result, bonds, np.sin(moment), bits("1100"))


def test_the_command_fills_a_folder(tmp_path, capsys):
    folder = tmp_path / "curve"
    job = ["compile", "ising:n=3", "--times", "0.25,1,1", "--error", "0.01"]
    assert main([*job, "-o", str(folder), "--report", str(folder / "all.json")]) == 0
    names = sorted(it.name for it in folder.iterdir())
    assert names == ["all.json", "time_0.25.qasm", "time_1.qasm"]
    report = json.loads((folder / "all.json").read_text())
    found = tncompile.verify("ising:n=3", folder / "time_1.qasm", 1)
    assert found.error == pytest.approx(report["results"][1]["error"], rel=0.02, abs=1e-12)
    assert main(job) == 2
    assert "give a folder" in capsys.readouterr().err


@pytest.mark.parametrize("options", [{"times": []}, {"times": "1,x"}, {"times": [1], "time": 1}])
def test_bad_times(options, tmp_path):
    with pytest.raises(tncompile.InputError, match="time"):
        tncompile.compile("ising:n=3", output=tmp_path / "curve", **options)
    assert not list(tmp_path.iterdir())


JOB = {"target": "ising:n=6", "time": 1.0, "gate": "su4", "depth": 4}


def iterations(monkeypatch, **options):
    """A result, and the steps that its fits took."""
    steps, iterate = [], Descent.iterate
    with monkeypatch.context() as patch:
        patch.setattr(Descent, "iterate", lambda self: steps.append(1) or iterate(self))
        return tncompile.compile(**options), len(steps)


def test_a_finished_job_is_not_fitted_again(tmp_path, monkeypatch):
    first, steps = iterations(monkeypatch, **JOB, checkpoint=tmp_path / "job")
    again, fewer = iterations(monkeypatch, **JOB, checkpoint=tmp_path / "job", max_seconds=99)
    assert steps > 100 and fewer == 0
    assert again.to_qasm() == first.to_qasm() == tncompile.compile(**JOB).to_qasm()


def test_a_killed_job_resumes(tmp_path, monkeypatch):
    script = f"""
import time, tncompile
from tncompile import checkpoint
checkpoint.COMMIT_SECONDS, steps = 0, []
def watch(progress):
    steps.append(1)
    if len(steps) == 150:
        print(flush=True)
        time.sleep(99)
tncompile.compile(**{JOB}, checkpoint={str(tmp_path / "job")!r}, progress=watch)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        with pytest.raises(tncompile.InputError, match="another run is using it"):
            tncompile.compile(**JOB, checkpoint=tmp_path / "job")
        process.kill()
    whole, steps = iterations(monkeypatch, **JOB)
    resumed, fewer = iterations(monkeypatch, **JOB, checkpoint=tmp_path / "job")
    assert fewer < steps - 60
    assert check(resumed, ising(6), 1.0) == pytest.approx(whole.error, rel=0.05)


@pytest.fixture
def kept(tmp_path):
    tncompile.compile(**JOB | {"depth": 2}, checkpoint=tmp_path / "job")
    return tmp_path / "job"


def refused(path, cause, **changes):
    before = path.read_bytes()
    with pytest.raises(tncompile.InputError, match=cause) as caught:
        tncompile.compile(**JOB | {"depth": 2} | changes, checkpoint=path)
    assert str(path) in str(caught.value) and path.read_bytes() == before


def test_the_checkpoint_of_another_job_is_refused(kept):
    for change in {"time": 1.1}, {"target": "ising:n=6,g=1"}, {"seed": 1}, {"state": "neel"}:
        refused(kept, "belongs to another job", **change)


def test_a_damaged_checkpoint_is_named(kept):
    whole = kept.read_bytes()
    for content in whole[: len(whole) // 2], b"notes\n" * 50:
        kept.write_bytes(content)
        refused(kept, "damaged")
    kept.write_bytes(whole)
    with closing(sqlite3.connect(kept)) as database, database:
        key, arrays = database.execute("SELECT * FROM records").fetchone()
        at = arrays.index(b"\x93NUMPY") + 130
        flipped = arrays[:at] + bytes([arrays[at] ^ 1]) + arrays[at + 1 :]
        database.execute("REPLACE INTO records VALUES (?, ?)", [key, flipped])
    refused(kept, "damaged")


def test_a_later_format_is_refused(kept):
    database = sqlite3.connect(kept)
    database.execute("PRAGMA user_version = 2")
    database.close()
    refused(kept, "has format 2")
