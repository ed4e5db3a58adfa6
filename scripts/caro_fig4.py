"""Caro et al., Fig. 4: training on shots from Qiskit Aer, with noisy gates and readout."""

import numpy as np
from experiments import Figure, Row, column, grouped, reproduce
from paper_models import CaroChain
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector, random_unitary
from qiskit.synthesis import OneQubitEulerDecomposer
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, ReadoutError, depolarizing_error
from scipy.linalg import expm

import tncompile

STEPS, STATES = 2, 2
# Error rates like those of a small superconducting device, before they are scaled.
ONE_QUBIT, TWO_QUBIT, READOUT = 4e-4, 1e-2, 2e-2
LAYERS_PER_QUBIT = 4  # of a deep preparation

Case = tuple[int, float, str, int, int]


def cases(quick: bool) -> list[Case]:
    if quick:
        return [(2, 0.05, "product", 0, 10**5)]
    kinds = [(scale, kind) for scale in (0.05, 1.0) for kind in ("product", "deep")]
    return [(6, scale, kind, seed, 3 * 10**6) for scale, kind in kinds for seed in range(4)]


def noise_model(scale: float) -> NoiseModel:
    model, flip = NoiseModel(), scale * READOUT
    model.add_all_qubit_quantum_error(depolarizing_error(scale * ONE_QUBIT, 1), ["u", "u3"])
    model.add_all_qubit_quantum_error(depolarizing_error(scale * TWO_QUBIT, 2), ["cz"])
    model.add_all_qubit_readout_error(ReadoutError([[1 - flip, flip], [flip, 1 - flip]]))
    return model


def preparation(qubits: int, layers: int, random: np.random.Generator) -> QuantumCircuit:
    circuit = QuantumCircuit(qubits)
    for layer in range(layers + 1):
        for qubit in range(qubits):
            circuit.u(*OneQubitEulerDecomposer("U").angles(random_unitary(2, random).data), qubit)
        for qubit in range(layer % 2, qubits - 1, 2) if layer < layers else ():
            circuit.cz(qubit, qubit + 1)
    return circuit


def run(case: Case) -> list[Row]:
    qubits, scale, kind, seed, total = case
    chain, random = CaroChain(qubits), np.random.default_rng(seed)
    target = expm(-1j * chain.time * chain.hamiltonian.to_matrix())
    layers = LAYERS_PER_QUBIT * qubits * (kind == "deep")
    preparations = [preparation(qubits, layers, random) for _ in range(STATES)]
    simulator = AerSimulator(
        method="density_matrix", noise_model=noise_model(scale), max_parallel_threads=1
    )

    def echo(prepare: QuantumCircuit, candidate: QuantumCircuit) -> QuantumCircuit:
        circuit = prepare.copy()
        circuit.unitary(target, range(qubits))
        circuit.compose(prepare.compose(candidate).inverse(), inplace=True)
        circuit.measure_all()
        return circuit

    def infidelity(candidate: QuantumCircuit, shots: int) -> float:
        circuits, each = [echo(it, candidate) for it in preparations], shots // STATES
        counts = (
            simulator.run(circuits, shots=each, seed_simulator=int(random.integers(2**30)))
            .result()
            .get_counts()
        )
        return 1 - sum(it.get("0" * qubits, 0) for it in counts) / (each * STATES)

    start = random.uniform(-2, 2, len(chain.terms))
    learned = tncompile.learn(
        infidelity, terms=chain.terms, known=chain.known, time=chain.time, steps=STEPS, start=start,
        shots=total, inputs=[Statevector(it) for it in preparations],
    )  # fmt: skip
    rows = []
    for shots, values in (0, start), *learned.history:
        outer = expm(
            -0.5j * chain.time / STEPS * (chain.known + chain.part(values, "Z")).to_matrix()
        )
        inner = expm(-1j * chain.time / STEPS * chain.part(values, "X").to_matrix())
        risks = tncompile.unitary_risks(
            target, np.linalg.matrix_power(outer @ inner @ outer, STEPS)
        )
        row = {"noise_scale": scale, "states": kind, "run": seed, "shots": shots}
        rows.append(row | {"product_risk": risks.product_risk, "haar_risk": risks.haar_risk})
    return rows


def plot(rows: list[Row], figure: Figure) -> None:
    panels = grouped(rows, "noise_scale")
    for axes, (scale, panel) in zip(
        figure.subplots(1, 2, sharey=True), panels.items(), strict=False
    ):
        for colour, (kind, group) in zip(
            ("C3", "C0"), grouped(panel, "states").items(), strict=False
        ):
            for seed, path in grouped(group, "run").items():
                shots = np.maximum(column(path, "shots"), 300)
                label = None if seed else f"{kind} states"
                axes.loglog(shots, column(path, "haar_risk"), color=colour, label=label)
                axes.loglog(shots, column(path, "product_risk"), ":", color=colour)
        axes.set(
            xlabel="total shots",
            ylabel="Haar risk (dotted: product risk)",
            title=f"noise × {scale:g}",
        )
        axes.legend()


if __name__ == "__main__":
    reproduce(__file__, cases, run, plot)
