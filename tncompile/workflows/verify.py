"""Certify any circuit against a target."""

from collections.abc import Callable

import numpy as np

from tncompile.circuits.weyl import two_qubit_depth
from tncompile.errors import InputError
from tncompile.export.qasm_reader import load_circuit
from tncompile.files import FilePath, check_outputs, write_files
from tncompile.hamiltonians.load import describe
from tncompile.options import Options
from tncompile.targets.target import Target
from tncompile.tensors.machine import own_machine
from tncompile.workflows.job import Job, Progress
from tncompile.workflows.methods import choose_methods
from tncompile.workflows.problem import read_problem
from tncompile.workflows.result import Evidence, Verification

FIRST_GUESS = 0.01  # a coarse target is quick, and shows how fine the next must be


def verify(
    target: object,
    circuit: object,
    time: float | None = None,
    *,
    error: float | None = None,
    certify: str | None = None,
    qubits: int | None = None,
    qubit_order: str | None = None,
    key: str | None = None,
    report: FilePath | None = None,
    seed: int = 0,
    quiet: bool = False,
    progress: Callable[[Progress], None] | None = None,
) -> Verification:
    """Measure the error of a circuit, whoever made it, against any target that `compile` takes.

    `circuit` is an OpenQASM 2 or 3 file or text, or a Qiskit circuit. With `error`, the result's
    `met` says whether the circuit is certified to meet it. Bad input raises `InputError`.
    """
    options = Options.checked(
        time=time, error=error, certify=certify, qubits=qubits, qubit_order=qubit_order, key=key,
        seed=seed,
    )  # fmt: skip
    check_outputs([report], inputs=[target, circuit])
    with own_machine() as budget:
        loaded = load_circuit(circuit)
        pairs = [(min(where), max(where)) for where, _ in loaded.gates if len(where) == 2]
        problem, depth = read_problem(target, options, sorted(set(pairs))), two_qubit_depth(pairs)
        if loaded.qubits != len(problem.layout):
            hint = f"; if the rest are idle, give --qubits {loaded.qubits}"
            raise InputError(
                f"the circuit has {loaded.qubits} qubits, but the target has "
                f"{len(problem.layout)}{hint * (loaded.qubits > len(problem.layout))}"
            )
        job = Job.on_operator(Target(problem.system, budget), options, None if quiet else progress)
        choose_methods(job, FIRST_GUESS, fitting=False)
        job.tell("certifying", depth)
        blocks = loaded.on_sites(np.argsort(problem.layout).tolist())
        certificate = job.judge.certify(blocks, FIRST_GUESS)
        result = Verification(
            **Evidence(problem, job.judge, blocks, certificate).figures(loaded.phase),
            gate="+".join(loaded.two_qubit_names) or None,
            two_qubit_depth=depth,
            two_qubit_gates=len(pairs),
            met=options.error is None or certificate.upper <= options.error,
            stop_reason="verified",
            seconds=budget.seconds,
            baseline=None,
            target=describe(target),
            seed=options.seed,
            options={
                name: getattr(options, name)
                for name in ("time", "error", "certify", "qubits", "qubit_order", "key")
            },
        )
        if report is not None:
            write_files({report: result.to_json()})
    return result
