"""Reading takes linear time, and what is past a limit is refused quickly and in little memory."""

import subprocess
import sys
import time

import pytest

from tncompile.errors import InputError, TooLargeError
from tncompile.hamiltonians import pauli_sum
from tncompile.hamiltonians.load import load_hamiltonian

CAPPED = """
import resource, sys, time
import psutil
from tncompile.errors import TooLargeError
from tncompile.export.qasm_reader import load_circuit
from tncompile.hamiltonians.load import is_circuit, load_hamiltonian
import qiskit

cap = psutil.Process().memory_info().vms + 200 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for path in sys.argv[1:]:
    began = time.process_time()
    try:
        load_circuit(path) if is_circuit(path) else load_hamiltonian(path, qubit_order="left")
    except TooLargeError as error:
        print(time.process_time() - began, error)
"""


def nested(calls, depth):
    gates = "".join(f"gate g{k + 1} a {{ {f'g{k} a; ' * calls}}}\n" for k in range(depth))
    return f"OPENQASM 2.0;\nqreg q[1];\ngate g0 a {{ U(1,0,0) a; }}\n{gates}g{depth} q[0];"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_refusals_under_a_memory_cap(tmp_path):
    cases = [
        ("1 [X999999999999]", "limit of 10000"),
        ("X" * 3_000_000 + " 1", "limit of 10000"),
        ("999999999 2\n1 X 0", "limit of 10000"),
        ('{"num_qubits": 999999999, "X0": 1}', "limit of 10000"),
        ("1 Z0\n" * 2_100_000, "terms is past the limit of 2,000,000"),
        ("1 [Z0] + " * 2_100_000, "terms is past the limit of 2,000,000"),
        ("[" + "[]," * 11_000_000 + "[]]", "limit of 20,000,000 values"),
        ("[" + "[]," * 9_000_000 + "[]]", "not enough memory"),
        ("&FCI NORB=999999 &END\n1 1 1 1 1", "limit of 100"),
        ("OPENQASM 2.0;\nqreg q[999999999];", "limit of 10000"),
        (nested(1, 200), "limit of 100 deep"),
        (nested(2, 60), "limit of 2,000,000 gates"),
        ("", "limit of 256 MiB"),
    ]
    paths = [tmp_path / f"{number}.txt" for number in range(len(cases))]
    for path, (text, _) in zip(paths, cases, strict=True):
        path.write_text(text)
    with paths[-1].open("w") as file:
        file.truncate(2**34)  # a hole, which takes no room
    run = subprocess.run([sys.executable, "-c", CAPPED, *paths], capture_output=True, text=True)
    assert not run.stderr
    for line, (_, message) in zip(run.stdout.splitlines(), cases, strict=True):
        assert message in line and float(line.split()[0]) < 5


@pytest.mark.parametrize(("limit", "message"), [("MAX_TERMS", "terms"), ("MAX_FACTORS", "factors")])
def test_limits_that_show_only_while_reading(limit, message, monkeypatch):
    monkeypatch.setattr(pauli_sum, limit, 3)
    with pytest.raises(TooLargeError, match=f"line 1: .*{message}"):
        load_hamiltonian("X0 + X1 + X2 + X3")


def seconds(text):
    began = time.process_time()
    load_hamiltonian(text, qubit_order="left")
    return time.process_time() - began


@pytest.mark.parametrize(
    "write",
    [
        lambda pairs: "\n".join(f"0.5 XZ {a} {b}" for a, b in pairs),
        lambda pairs: " + ".join(f"(0.5+0j) [X{a} Z{b}]" for a, b in pairs),
        lambda pairs: "[" + ",".join(f'[{{"{a}": "X", "{b}": "Z"}}, 0.5]' for a, b in pairs) + "]",
    ],
)
def test_reading_is_linear(write):
    pairs = [(a, 1000 + b) for a in range(200) for b in range(200)]
    assert seconds(write(pairs)) < 10 * 3 * seconds(write(pairs[:4000]))


@pytest.mark.parametrize("piece", [" ", "1", "1 ", "X", "X ", "X1 ", "(", "[", "+", "-(", "1,"])
def test_a_long_bad_line_is_refused_at_once(piece):
    began = time.process_time()
    for text in (f"1 Z0\n1 {piece * 200_000}?", f"1.0 {piece * 200_000}?\n", piece * 200_000 + "?"):
        with pytest.raises(InputError):
            load_hamiltonian(text)
    assert time.process_time() - began < 2
