"""Fit the evolved Néel state of H = ½Σ(XX+YY+ZZ) with qiskit-addon-aqc-tensor, on quimb and JAX.

python drive_aqc_tensor.py FOLDER --times 0.3,0.6 --goals 1e-6,1e-4

It runs in the peer's own environment, prints JSON, and writes FOLDER/time_T.qasm for each time.
The target is evolved once, from each time to the next. The peer's objective holds the target as a
constant, so JAX compiles it anew for each time.
The first run in an environment also compiles quimb's kernels, so time a later one.
"""

import argparse
import json
import math
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np
import quimb.tensor
from qiskit import QuantumCircuit, qasm2, transpile
from qiskit.quantum_info import SparsePauliOp
from qiskit_addon_aqc_tensor import generate_ansatz_from_circuit
from qiskit_addon_aqc_tensor.objective import MaximizeStateFidelity
from qiskit_addon_aqc_tensor.simulation import tensornetwork_from_circuit
from qiskit_addon_aqc_tensor.simulation.quimb import QuimbSimulator
from scipy.linalg import expm
from scipy.optimize import minimize

SIMULATOR = QuimbSimulator(quimb.tensor.CircuitMPS, autodiff_backend="jax")
BOND_TERM = SparsePauliOp(["XX", "YY", "ZZ"], [0.5] * 3).to_matrix()
SUZUKI = np.array([1, 1, -(4 ** (1 / 3)), 1, 1]) / (4 - 4 ** (1 / 3))
SUZUKI_ERROR = 0.006  # the state is off by about this times √n·t·step⁴
# A state that is off by δ moves an infidelity ε by at most 2δ√ε. Discarded weight adds to it.
TROTTER_SHARE, DISCARDED_SHARE = 0.01, 0.003


def brickwork(qubits: int, durations: Any) -> Iterator[tuple[Any, tuple[int, int]]]:
    """The gates of a layer for each duration, on even and odd bonds in turn, to and fro."""
    for layer, duration in enumerate(durations):
        gate = expm(-1j * duration * BOND_TERM)
        for site in range(layer % 2, qubits - 1, 2)[:: -1 if layer % 2 else 1]:
            yield gate, (site, site + 1)


def strang(steps: Any) -> Any:
    """The durations of the layers of these Strang steps."""
    return np.convolve(np.kron(steps, [1, 0]), [0.5, 1, 0.5])[:-1]


def neel(qubits: int) -> QuantumCircuit:
    circuit = QuantumCircuit(qubits)
    circuit.x(range(1, qubits, 2))
    return circuit


def evolved(state: Any, span: float, ahead: list[tuple[float, float]]) -> Any:
    """The state after `span` more, well enough for each time and goal that is `ahead`."""
    drift = min(TROTTER_SHARE * math.sqrt(goal) / 2 / moment for moment, goal in ahead)
    steps = math.ceil(span / (drift / SUZUKI_ERROR / math.sqrt(state.N)) ** 0.25)
    gates = list(brickwork(state.N, strang(np.tile(SUZUKI, steps) * span / steps)))
    weight = span * min(DISCARDED_SHARE * goal / moment for moment, goal in ahead)
    # The peer's converter takes no fused gates, and would need three rotations for each.
    state = quimb.tensor.CircuitMPS(
        psi0=state.psi, cutoff=weight / len(gates), gate_opts={"cutoff_mode": "rsum2"}
    )
    for gate, sites in gates:
        state.apply_gate_raw(gate, sites)
    psi = state.psi
    return quimb.tensor.CircuitMPS(psi0=psi / psi.norm())


def trotter_ansatz(qubits: int, layers: int, moment: float) -> tuple[QuantumCircuit, Any]:
    """The peer's ansatz, and the parameters that make it a Strang circuit."""
    durations = np.r_[0.5, np.ones(layers - 2), 0.5] * 2 * moment / (layers - 1)
    circuit = neel(qubits)
    for gate, sites in brickwork(qubits, durations):
        circuit.unitary(gate, sites)
    ansatz, parameters = generate_ansatz_from_circuit(circuit, qubits_initially_zero=True)
    return ansatz, np.array(parameters)


def fitted(loss: Any, starts: list[Any], goal: float, settings: argparse.Namespace) -> Any:
    """L-BFGS from the best of the starts, on the logarithm of the fidelity, which is never flat."""
    deadline = time.perf_counter() + settings.max_seconds

    def cost(parameters: Any) -> tuple[float, Any]:
        infidelity, gradient = loss(parameters)
        fidelity = max(1 - float(infidelity), 1e-7)
        return -math.log(fidelity), gradient / fidelity

    def check(intermediate_result: Any) -> None:
        if -math.expm1(-intermediate_result.fun) <= goal or time.perf_counter() > deadline:
            raise StopIteration

    start = min(starts, key=lambda it: loss(it)[0]) if starts[1:] else starts[0]
    options = {"maxiter": settings.max_iterations, "maxcor": 30, "ftol": 0, "gtol": 0}
    return minimize(cost, start, method="L-BFGS-B", jac=True, callback=check, options=options)


def main(settings: argparse.Namespace) -> None:
    goals = settings.goals * (len(settings.times) if len(settings.goals) == 1 else 1)
    points = sorted(zip(settings.times, goals, strict=True))
    jax.config.update("jax_enable_x64", True)  # in single precision, L-BFGS stalls early
    settings.folder.mkdir(parents=True, exist_ok=True)
    state = tensornetwork_from_circuit(neel(settings.qubits), SIMULATOR)
    last, optima, rows = 0.0, [], []
    for index, (moment, goal) in enumerate(points):
        clock = [time.perf_counter()]
        state, last = evolved(state, moment - last, points[index:]), moment
        clock.append(time.perf_counter())
        ansatz, trotter = trotter_ansatz(settings.qubits, settings.layers, moment)
        loss = MaximizeStateFidelity(state, ansatz, SIMULATOR).loss_function
        loss(trotter)
        clock.append(time.perf_counter())
        extrapolated = [2 * optima[-1] - optima[-2]] if optima[1:] else []
        fit = fitted(loss, [trotter, *optima[-1:], *extrapolated], goal, settings)
        clock.append(time.perf_counter())
        optima.append(fit.x)
        circuit = ansatz.assign_parameters(fit.x)
        circuit = transpile(circuit, basis_gates=["u3", "rxx", "ryy", "rzz"], optimization_level=0)
        path = settings.folder / f"time_{moment:g}.qasm"
        qasm2.dump(circuit, path)
        stages = "target_seconds", "compile_seconds", "fit_seconds"
        rows.append(
            {"time": moment, "goal": goal, "infidelity": -math.expm1(-fit.fun)}
            | dict(zip(stages, np.diff(clock).round(3).tolist(), strict=True))
            | {
                "met": -math.expm1(-fit.fun) <= goal,
                "iterations": fit.nit,
                "target_bond": state.psi.max_bond(),
                "qasm": str(path),
            }
        )
    print(json.dumps(rows, indent=2))


def numbers(text: str) -> list[float]:
    return [float(it) for it in text.split(",")]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--times", type=numbers, default=[1.0], help="distinct and positive")
    parser.add_argument("--goals", type=numbers, default=[8.3e-3], help="one, or one for each time")
    parser.add_argument("--qubits", type=int, default=50)
    parser.add_argument("--layers", type=int, default=5, choices=range(3, 16, 2))
    parser.add_argument("--max-iterations", type=int, default=1000, help="for each fit")
    parser.add_argument("--max-seconds", type=float, default=120, help="for each fit")
    main(parser.parse_args())
