"""Learn from a function that estimates a circuit's infidelity."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tncompile.circuits.formulas import BLANES_MOAN_4, STRANG
from tncompile.errors import InputError
from tncompile.export.libraries import as_qiskit
from tncompile.export.native import to_program
from tncompile.export.program import Program
from tncompile.geometry.coverage import Coverage
from tncompile.optimize.shots import FIRST_SHOTS, descend_on_shots
from tncompile.options import Options, real
from tncompile.targets.ensembles import sample_states
from tncompile.targets.states import read_states
from tncompile.tensors.machine import Budget
from tncompile.tensors.matrices import Array
from tncompile.workflows.job import Progress
from tncompile.workflows.learning.model import Model, circuit_figures, padded
from tncompile.workflows.learning.parameters import (
    hessian_guess,
)

TYPICAL_STATES = 8  # stand in for the inputs, where they are not given


def learn_from_function(
    function: Callable[[Any, int], float], model: Model, inputs: Any, shots: int,
    options: Options, budget: Budget, progress: Callable[[Progress], None] | None,
) -> dict[str, Any]:  # fmt: skip
    assert model.template is not None
    rough = template = model.template
    if model.terms:
        scheme, steps = (STRANG, model.steps) if model.steps else (BLANES_MOAN_4, 2)
        template, model.formula = (
            model.terms.formula(scheme, steps, model.start),
            f"{scheme.name} x {steps}",
        )
    if shots < (least := FIRST_SHOTS * (2 * len(template.values) + 1)):
        raise InputError(f"{len(template.values)} parameters need at least {least} shots")
    states = (
        sample_states("product", model.qubits, TYPICAL_STATES)
        if inputs is None
        else read_states(inputs)
    )
    if states.qubits != model.qubits:
        raise InputError(
            f"the inputs have {states.qubits} qubits, but the model has {model.qubits}"
        )
    states, history = padded(states), []

    def export(values: Array) -> Program:
        return to_program(template.at(values).circuit, options.gate, options.basis)

    def estimate(values: Array, shots: int) -> float:
        found = function(as_qiskit(export(values), range(model.qubits)), shots)
        return real("the function's estimate of the infidelity", found, above=-1, below=2)

    for last in descend_on_shots(
        estimate, lambda it: hessian_guess(rough.at(it), states), template.values, shots
    ):
        history.append((last.shots, tuple((last.values / model.time).tolist())))
        if progress:
            progress(Progress("fitting", None, last.cost, budget.seconds))
        if budget.stopped:
            break
    coverage = Coverage(rough, np.random.default_rng(options.seed))
    determined = None if inputs is None else coverage.is_determined_by(states)
    return model.figures(last.values) | circuit_figures(export(last.values), model.qubits) | {
        "training_cost": last.cost,
        "determined": determined,
        "least_states": coverage.least_states(),
        "history": tuple(history),
        "met": determined is not False,
        "stop_reason": "shots spent",
    }  # fmt: skip
