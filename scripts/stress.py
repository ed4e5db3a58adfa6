"""Run seeded random jobs, and hold each figure against SciPy and the export as Qiskit loads it.

    python scripts/stress.py --first 0 --count 300

It prints each fault and each refusal with its seed, and fails if there is a fault. An estimate's
interval holds with 99% confidence, so up to one in a hundred of those may be listed.
"""

import argparse
import json
import sys
import traceback
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from qiskit import QuantumCircuit, qasm2, qasm3
from qiskit.quantum_info import Operator, SparsePauliOp, Statevector
from stress_jobs import Job, draw

import tncompile

ROUNDING = 1e-12
ONE_QUBIT_GATES = {"portable": {"u3", "rz"}, "ibm": {"rz", "sx", "x"}, "quantinuum": {"rz", "rx"}}
RISK_QUBITS = 7  # the most on which the product risk is checked

Claims = Iterator[tuple[bool, str]]  # whether each holds, and what to say if not


def load(text: str) -> QuantumCircuit:
    return qasm3.loads(text) if text.startswith("OPENQASM 3") else qasm2.loads(text, strict=True)


def infidelity(wanted: np.ndarray, found: np.ndarray) -> tuple[float, complex]:
    """1 − |overlap|² in a form that keeps its digits when it is small, and the overlap."""
    norm = np.vdot(wanted, wanted).real
    overlap = np.vdot(wanted, found) / norm
    return float(np.linalg.norm(found - overlap * wanted) ** 2 / norm), overlap


def product_risk(mismatch: np.ndarray) -> float:
    """The mean infidelity over product states: Σ |c|² (1 − 3^−weight) over the Pauli strings."""
    strings = SparsePauliOp.from_operator(mismatch, atol=1e-14, rtol=0)
    weights = (strings.paulis.x | strings.paulis.z).sum(axis=1)
    return float(np.abs(strings.coeffs) ** 2 @ (1 - 3.0**-weights))


def error_claims(result: tncompile.Verification, error: float, overlap: complex) -> Claims:
    said = f"the error is {error:.6g}, not {result.error:.6g} ({result.error_kind}"
    said += f" ± {result.error_uncertainty:.3g})"
    if result.error_kind == "bound":
        yield error <= result.error + ROUNDING, said
    else:
        yield abs(error - result.error) <= result.error_uncertainty + ROUNDING, said
    if result.error_kind == "exact":
        yield abs(error - result.error) <= max(0.01 * error, ROUNDING), said
    if max(error, result.error) < 0.5:
        # A phase from a coarse measurement is as good as the distance that this leaves open.
        allowed = 1e-6 + (0.02 if result.error_kind == "exact" else 1) * result.error**0.5
        missed = abs(np.angle(overlap * np.exp(1j * result.global_phase)))
        yield missed <= allowed, f"the global phase is off by {missed:.3g}"


def circuit_claims(job: Job, result: tncompile.Result, circuit: QuantumCircuit) -> Claims:
    options = job.options
    joining = [it for it in circuit.data if len(it.qubits) > 1]
    pairs = {tuple(sorted(circuit.find_bit(q).index for q in it.qubits)) for it in joining}
    depth = circuit.depth(lambda it: len(it.qubits) > 1)
    yield circuit.num_qubits == result.qubits == job.qubits, "the register is wrong"
    yield depth == result.two_qubit_depth, f"the depth is {depth}, not {result.two_qubit_depth}"
    yield depth <= options.get("depth", depth), f"the depth {depth} is past the limit"
    names = [it.name for it in joining]
    yield names == [options["gate"]] * result.two_qubit_gates, "the two-qubit gates are wrong"
    strays = set(circuit.count_ops()) - ONE_QUBIT_GATES[options["basis"]] - {options["gate"]}
    yield not strays, f"{strays} is not in the basis"
    angles = [it.params[0] for it in joining if it.name == "rzz"]
    yield all(0 < it <= np.pi / 2 for it in angles), "an RZZ angle is not in (0, π/2]"
    line = {tuple(sorted(it)) for it in pairwise(result.layout)}
    allowed = line if options.get("coupling") == "line" else job.edges
    yield allowed is None or pairs <= allowed, f"gates sit on {pairs}, but may on {allowed}"


def goal_claims(job: Job, result: tncompile.Result, error: float) -> Claims:
    options = job.options
    goal = options.get("error", None if {"depth", "gate_error"} & set(options) else 1e-3)
    certified = goal is None or result.error + result.error_uncertainty <= goal
    yield result.met is certified, f"met is {result.met} at the error {result.error:.3g}"
    if result.met and goal:
        yield error <= goal + ROUNDING, f"the goal is said to be met, at the error {error:.3g}"
    yield result.met or result.stop_reason != "goal met", "it stopped on a goal that is not met"
    if noise := options.get("gate_error"):
        total = 1 - (1 - result.error) * (1 - noise) ** result.two_qubit_gates
        yield bool(np.isclose(result.total_error, total)), f"the total error is {total:.3g}"


def claims(job: Job, result: tncompile.Result) -> Claims:
    time, circuit = result.options["time"], load(result.to_qasm())
    wanted, options = job.unitary(time), job.options
    if job.state is None:
        found = Operator(circuit).data
    else:
        wanted, found = wanted @ job.state, Statevector(circuit).data
    error, overlap = infidelity(wanted, found)
    yield from error_claims(result, error, overlap)
    yield from circuit_claims(job, result, circuit)
    yield from goal_claims(job, result, error)
    yield json.loads(result.to_json())["error"] == result.error, "the report differs"
    if job.state is None and "conserve" in options:
        number = np.bitwise_count(np.arange(len(found)))
        yield np.abs(found[number[:, None] != number]).max() < 1e-9, "number is not conserved"
    if "worst_case" in options:
        worst = np.linalg.norm(wanted - np.exp(1j * result.global_phase) * found, 2)
        yield (
            abs(worst - result.worst_case_error) <= 1e-6,
            f"the worst is {worst:.6g}",
        )
    if job.state is None and job.qubits <= RISK_QUBITS:
        risk, allowed = product_risk(wanted.conj().T @ found), result.product_risk_uncertainty
        said = f"the product risk is {risk:.6g}, not {result.product_risk:.6g} ± {allowed:.3g}"
        yield abs(risk - result.product_risk) <= allowed + ROUNDING, said
    if options["seed"] % 3 == 0:
        checked = tncompile.verify(job.target, result.to_qasm(), time, state=options.get("state"))
        yield from ((ok, f"verify: {it}") for ok, it in error_claims(checked, error, overlap))


def faults(job: Job, seconds: float) -> list[str]:
    """What is wrong with a job's results. A refusal raises `InputError`."""
    found = tncompile.compile(job.target, **job.options, max_seconds=seconds)
    results = found if "times" in job.options else [found]
    return list({said: None for it in results for holds, said in claims(job, it) if not holds})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--qubits", type=int, default=10, help="the most in a job")
    parser.add_argument("--seconds", type=float, default=2, help="each job's time limit")
    arguments, tally = parser.parse_args(), Counter[str]()
    for seed in range(arguments.first, arguments.first + arguments.count):
        job = draw(seed, arguments.qubits)
        try:
            lines = faults(job, arguments.seconds)
            outcome = "wrong" if lines else "right"
        except tncompile.InputError as refusal:
            outcome, lines = "refused", [str(refusal)]
        except Exception:
            outcome, lines = "crashed", [traceback.format_exc(-4)]
        tally[outcome] += 1
        if lines:
            print(f"{outcome}: seed {seed}, {job}", *lines, sep="\n    ", flush=True)
    print(", ".join(f"{count} {outcome}" for outcome, count in tally.items()))
    return bool(tally["wrong"] or tally["crashed"])


if __name__ == "__main__":
    sys.exit(main())
