"""The worked examples run, and what they claim is true."""

import re

import numpy as np
import pytest
from examples import learn_hamiltonian, noisy_magnetisation, quench
from oracles import load
from qiskit.transpiler import CouplingMap, Target


def test_the_quench_is_ready_for_a_device(tmp_path, capsys):
    result = quench.main(tmp_path / "quench.qasm")
    circuit = load((tmp_path / "quench.qasm").read_text())
    device = Target.from_configuration(["rz", "sx", "x", "rzz"], 50, CouplingMap.from_line(50))
    for it in circuit.data:
        qubits = tuple(circuit.find_bit(qubit).index for qubit in it.qubits)
        assert device.instruction_supported(it.name, qubits)
        assert it.name != "rzz" or 0 < it.params[0] <= np.pi / 2
    assert result.met and result.error <= 1e-3 and circuit.num_qubits == 50
    ours, formula = map(int, re.findall(r"(?:depth|needs) (\d+)", capsys.readouterr().out))
    assert ours == circuit.depth(lambda it: len(it.qubits) == 2) <= formula / 2


def test_under_noise_the_fit_beats_the_best_formula():
    exact, fitted, formula = noisy_magnetisation.main()
    assert np.abs(fitted - exact).max() < 0.03
    assert np.abs(fitted - exact).mean() < np.abs(formula - exact).mean() / 2


def test_two_product_states_give_the_hamiltonian():
    true, found = learn_hamiltonian.main()
    assert len(true) == 21 and found == pytest.approx(true, abs=1e-4)
