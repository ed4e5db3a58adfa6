"""Streams, exit statuses and files."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from oracles import error_between, evolution, ising, load
from qiskit.quantum_info import Operator

from tncompile.cli import main

ROOT = Path(__file__).parents[1]


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line):
        try:
            status = main(shlex.split(line))
        except SystemExit as exit:
            status = exit.code
        return status, *capsys.readouterr()

    return run


def test_qasm_goes_to_standard_output_and_the_summary_to_standard_error(run):
    status, out, err = run("compile ising:n=4 --time -5e-1 --format QASM3")
    assert status == 0
    assert error_between(evolution(ising(4), -0.5), Operator(load(out)).data) <= 1e-3
    assert all(
        words in err for words in ("average over states", "at equal depth", "at equal error")
    )


def test_compile_then_verify(run):
    assert run("compile ising:n=5 --time 1 -o a.qasm --report a.json --quiet") == (0, "", "")
    assert run("verify ising:n=5 a.qasm --time 1 --report b.json")[0] == 0
    compiled, verified = (json.loads(Path(name).read_text()) for name in ("a.json", "b.json"))
    for key in (
        "error",
        "product_risk",
        "global_phase",
        "two_qubit_depth",
        "two_qubit_gates",
    ):
        assert verified[key] == pytest.approx(
            compiled[key], rel=0.01, abs=1e-4 * (key == "global_phase")
        )
    assert run("verify ising:n=5 a.qasm --time 1.5 --error 1e-3")[0] == 1
    assert sorted(os.listdir()) == ["a.json", "a.qasm", "b.json"]


def test_a_missed_goal_still_writes_the_circuit_and_says_what_to_change(run):
    status, _, err = run("compile ising:n=4 --time 1 --depth 2 --error 1e-8 -o a.qasm --quiet")
    assert status == 1
    assert "raise --depth" in err
    assert load(Path("a.qasm").read_text()).num_qubits == 4


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("bad.txt --time 1", "bad.txt, line 2"),
        ("ising:n=4,k=2 --time 1", "unknown key"),
        ("ising:n=4", "--time"),
        ("ising:n=4 --time soon", "--time"),
        ("heisenberg:n=100 --time 20 --state neel", "too entangled"),
        ("ising:n=1000 --time 1e5", "1,000,000 blocks"),
        ("ising:n=50 --time 2 --report nowhere/r.json", "cannot write nowhere/r.json"),
        ("ising:n=50 --time 2 --report .", "folder"),
        ("ising:n=4 --time 1 --report old.qasm", "also uses it"),
        ("good.txt --time 1 --report good.txt", "also uses it"),
    ],
)
def test_bad_input_gets_one_message_and_touches_nothing(run, line, cause):
    files = {"old.qasm": "precious", "bad.txt": "1 [Z0] +\n0.5 [X0 Z", "good.txt": "1 [Z0]"}
    for name, text in files.items():
        Path(name).write_text(text)
    status, out, err = run(f"compile {line} -o old.qasm")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err
    assert {path.name: path.read_text() for path in Path().iterdir()} == files


def test_a_failed_write_leaves_the_old_file(run, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    Path("a.qasm").write_text("precious")
    monkeypatch.setattr(os, "fsync", full_disk)
    status, _, err = run("compile ising:n=2 --time 1 -o a.qasm --quiet")
    assert (status, os.listdir(), Path("a.qasm").read_text()) == (2, ["a.qasm"], "precious")
    assert "No space left" in err


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("ising:n=50 --time 2", "fits: yes"),
        ("ising:n=50", "give --time"),
        ("heisenberg:n=30 --time 3", "fitted one by one"),
        ("heisenberg:n=30 --time 20 --state neel", "fits: no: the target is too entangled"),
        ("ising:n=6,periodic=true --time 1", "geometry: a ring"),
    ],
)
def test_inspect_succeeds_whenever_it_can_read(run, line, words):
    status, out, _ = run(f"inspect {line}")
    assert status == 0
    assert words in out


def test_help_loads_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "tncompile", "compile", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--max-seconds" in done.stdout
    assert "numpy" not in done.stderr


def test_the_readmes_first_command(run):
    line = re.search(r"^tncompile (compile .*)$", (ROOT / "README.md").read_text(), re.MULTILINE)[1]
    assert run(line)[0] == 0
    assert load(Path(line.split()[-1]).read_text()).num_qubits == 50
