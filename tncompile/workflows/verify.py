"""Certify any circuit against a target."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from tncompile.circuits.weyl import two_qubit_depth
from tncompile.errors import InputError
from tncompile.export.qasm_reader import load_circuit
from tncompile.files import FilePath, check_outputs, write_files
from tncompile.hamiltonians.chain import Chain
from tncompile.hamiltonians.embedding import placed
from tncompile.hamiltonians.load import describe
from tncompile.options import Options
from tncompile.risks.on_lattice import LatticeJudge
from tncompile.risks.on_operator import OperatorJudge
from tncompile.targets.forecast import forecast
from tncompile.targets.target import Target, certifying_tolerance
from tncompile.tensors.machine import own_machine
from tncompile.workflows.job import Job, Progress
from tncompile.workflows.methods import choose_methods
from tncompile.workflows.problem import read_problem
from tncompile.workflows.results.command import command_line
from tncompile.workflows.results.evidence import Evidence
from tncompile.workflows.results.outcome import coupled_pairs
from tncompile.workflows.results.record import Record
from tncompile.workflows.results.result import Verification
from tncompile.workflows.start import on_start, read_start, state_name, zeros

FIRST_GUESS = 0.01  # a coarse target is quick, and shows how fine the next must be
FINE_GUESS, SMALL_BOND = 1e-5, 24


def _guess(job: Job) -> float:
    """Where bonds stay small, a fine target costs no more than a coarse one, and saves a second."""
    if type(job.judge) is OperatorJudge and isinstance(job.system, Chain):
        expected = forecast(job.system, certifying_tolerance(FINE_GUESS), job.budget)
        if (expected.bond_dimension or 0) <= SMALL_BOND:
            return FINE_GUESS
    return FIRST_GUESS


def verify(
    target: object,
    circuit: object,
    time: float | None = None,
    *,
    state: object = None,
    error: float | None = None,
    certify: str | None = None,
    engine: str | None = None,
    qubits: int | None = None,
    qubit_order: str | None = None,
    key: str | None = None,
    coupling: object = None,
    placement: Iterable[int] | str | None = None,
    device: str = "cpu",
    report: FilePath | None = None,
    seed: int = 0,
    quiet: bool = False,
    progress: Callable[[Progress], None] | None = None,
) -> Verification:
    """Measure the error of a circuit, whoever made it, against any target that `compile` takes.

    `circuit` is an OpenQASM 2 or 3 file or text, or a Qiskit circuit. With `error`, the result's
    `met` says whether the circuit is certified to meet it. With `state`, the circuit runs from
    all zeros, and is to give what the target makes of that state. Bad input raises `InputError`.
    """
    options = Options.checked(
        time=time, error=error, certify=certify, qubits=qubits, qubit_order=qubit_order, key=key,
        seed=seed, state=state_name(state), device=device, engine=engine, coupling=coupling,
        placement=placement,
    )  # fmt: skip
    command = command_line(verify, locals() | {"placement": options.placement})
    check_outputs([report], inputs=[target, circuit, state, coupling])
    with own_machine(device=options.device) as budget:
        options = placed(target, options)
        loaded = load_circuit(circuit)
        pairs = [(min(where), max(where)) for where, _ in loaded.gates if len(where) == 2]
        problem, depth = read_problem(target, options, sorted(set(pairs))), two_qubit_depth(pairs)
        if loaded.qubits != len(problem.layout):
            hint = f"; if the rest are idle, give --qubits {loaded.qubits}, or its --coupling"
            raise InputError(
                f"the circuit has {loaded.qubits} qubits, but the target has "
                f"{len(problem.layout)}{hint * (loaded.qubits > len(problem.layout))}"
            )
        job = Job.on_operator(Target(problem.system, budget), options, None if quiet else progress)
        if state is not None:
            start = read_start(state, problem.layout, budget, options.placement)
            job = on_start(job, start, zeros(problem.system.sites))
            problem = replace(problem, phase=problem.phase + start.phase)
        choose_methods(job, FIRST_GUESS, fitting=False)
        job.tell("certifying", depth)
        blocks = loaded.on_sites(np.argsort(problem.layout).tolist())
        certificate = job.judge.certify(blocks, _guess(job))
        if isinstance(job.judge, LatticeJudge):
            certificate = job.judge.confirm(blocks, certificate)
        evidence = Evidence(problem, job.judge, blocks, certificate, options.state, options.device)
        gates = tuple(where for where, _ in loaded.gates)
        result = Verification(
            **evidence.figures(loaded.phase),
            _record=Record(command, coupled_pairs(problem.system, problem.layout), gates=gates),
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
                for name in (
                    "time",
                    "state",
                    "error",
                    "certify",
                    "engine",
                    "qubits",
                    "qubit_order",
                    "key",
                    "coupling",
                    "placement",
                )
            },
        )
        if report is not None:
            write_files({report: result.report_for(report)})
    return result
