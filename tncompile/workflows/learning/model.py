"""What `learn` fits, and how a fit of it is reported."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from tncompile.circuits.formulas import STRANG
from tncompile.circuits.template import Operation, Template
from tncompile.errors import InputError, TooLargeError
from tncompile.export.program import Program
from tncompile.export.template_reader import load_template
from tncompile.hamiltonians.pauli_sum import label
from tncompile.targets.states import States, check_vector_size
from tncompile.tensors.matrices import PAULIS, Array
from tncompile.tensors.mpo import Mpo
from tncompile.tensors.mps import product_state
from tncompile.workflows.job import Job
from tncompile.workflows.learning.capacity import read_values
from tncompile.workflows.learning.parameters import (
    MAX_PARAMETERS,
    RESTARTS,
    Terms,
    fit_coefficients,
    fit_parameters,
)


class Model:
    """What is learned: a user's circuit, a Hamiltonian's terms or, with neither, a brickwork."""

    def __init__(self, given: dict[str, Any], time: float, qubits: int | None) -> None:
        self.time, self.steps = time, given["steps"]
        self.formula: str | None = None
        self.terms, self.template = None, None
        if given["terms"] is not None:
            self.terms = Terms.read(given, time, qubits)
            self.template = self.terms.formula(STRANG, self.steps or 2)
            qubits = self.terms.qubits
        elif given["ansatz"] is not None:
            self.template = load_template(given["ansatz"])
            width = given["ansatz"].num_qubits
            if (qubits := qubits or width) != width:
                raise InputError(f"the data has {qubits} qubits, but the ansatz has {width}")
        elif qubits == 1:
            turns = (Operation((0,), PAULIS[axis], [(axis - 1, 1)]) for axis in (1, 2, 3))
            self.template = Template.of(1, turns, np.zeros(3))
        if qubits is None:
            raise InputError("learning from a function needs terms or an ansatz")
        self.qubits, self.start = qubits, None
        if self.template is not None:
            if (size := len(self.template.values)) > MAX_PARAMETERS:
                raise TooLargeError(f"{size} parameters is past the limit of {MAX_PARAMETERS}")
            if not self.template.circuit.is_chain:
                check_vector_size(qubits, "a model that is not a chain")
            if given["start"] is not None:
                self.start = read_values(given["start"], size, "start") * time
                self.template = self.template.at(self.start)

    def fit(self, job: Job) -> tuple[Template, str]:
        if self.terms:
            template, self.formula, reason = fit_coefficients(
                job, self.terms, self.steps, self.start
            )
            return template, reason
        assert self.template is not None
        template, spreads = self.template, [1.0, 2.0] * (RESTARTS // 2) * (self.start is None)
        if self.start is None:  # zero itself is often a saddle
            template = template.at(
                np.random.default_rng(job.options.seed).normal(0, 0.1, len(template.values))
            )
        fit, reason = fit_parameters(job, template, spreads)
        return fit.ansatz, reason

    def figures(self, values: Array) -> dict[str, Any]:
        parameters = tuple((values / self.time).tolist())
        if not self.terms:
            return {"parameters": parameters}
        labels = (label(string)[1:-1] for string in self.terms.unknown)
        largest = max(map(abs, parameters))
        return {
            "parameters": parameters,
            "coefficients": dict(zip(labels, parameters, strict=True)),
            "formula": self.formula,
            "coefficient_limit": math.pi / 2 / abs(self.time),
            "aliasing_time": math.pi / 2 / largest if largest > 1e-300 else None,
        }


def padded(states: States) -> States:
    """One qubit gets an idle neighbour, so that a block can hold it."""
    idle = product_state(np.array([[1, 0]])).tensors * (states.qubits == 1)
    return replace(
        states, members=tuple(Mpo(it.tensors + idle, it.deviation) for it in states.members)
    )


def circuit_figures(program: Program, qubits: int) -> dict[str, Any]:
    return {
        "qubits": qubits,
        "layout": tuple(range(qubits)),
        "two_qubit_depth": program.depth,
        "two_qubit_gates": len(program.pairs),
        "_program": program,
    }
