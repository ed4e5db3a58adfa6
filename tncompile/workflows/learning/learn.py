"""From input and output states, or from noisy estimates, to a circuit."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from tncompile.errors import InputError
from tncompile.files import FilePath, check_outputs
from tncompile.options import Options, choice, evolution_time, whole
from tncompile.targets.pairs import Pairs
from tncompile.targets.pairs_reader import load_pairs
from tncompile.targets.states import read_states
from tncompile.tensors.machine import own_machine
from tncompile.workflows.job import Progress
from tncompile.workflows.learning.from_pairs import job_on_pairs, learn_from_pairs
from tncompile.workflows.learning.from_shots import learn_from_function
from tncompile.workflows.learning.model import Model
from tncompile.workflows.results.command import command_line
from tncompile.workflows.results.learned import Learned
from tncompile.workflows.results.record import Log, Record, thinned

LEAST_PAIRS_TO_SPLIT, LEAST_HELD_OUT, MOST_HELD_OUT = 10, 4, 64
DEFAULT_SHOTS = 10**8
REPORTED_AS_GIVEN = "ensemble", "held_out", "time", "steps", "shots"
REPORTED_AS_CHECKED = (
    "error", "depth", "cost", "tied", "gate", "basis", "format", "max_seconds", "seed"
)  # fmt: skip


def _check_combination(given: dict[str, Any], from_function: bool) -> None:
    """Refuse an option that would be ignored."""
    used = {name for name, value in given.items() if value is not None and value is not False}
    modelled = bool(used & {"terms", "ansatz"})
    rules = [
        ({"ansatz"}, "terms" not in used, "cannot go with terms"),
        ({"time", "known", "steps", "qubit_order", "key"}, "terms" in used, "needs terms"),
        ({"start"}, modelled, "needs terms or an ansatz"),
        ({"depth", "tied"}, not modelled, "cannot go with terms or an ansatz"),
        ({"shots", "inputs"}, from_function, "is for learning from a function"),
        (
            {"outputs", "held_out", "ensemble", "error", "cost"},
            not from_function,
            "is for learning from pairs",
        ),
    ]
    for names, allowed, complaint in rules:
        if not allowed and used & names:
            raise InputError(f"{min(used & names)} {complaint}")


def _labelled(pairs: Pairs, ensemble: str | None) -> Pairs:
    if ensemble is None:
        return pairs
    return replace(pairs, inputs=replace(pairs.inputs, ensemble=choice("ensemble", ensemble)))


def _held_out(pairs: int, asked: int | None) -> int:
    if asked is None:
        quarter = min(max(pairs // 4, LEAST_HELD_OUT), MOST_HELD_OUT)
        return quarter if pairs >= LEAST_PAIRS_TO_SPLIT else 0
    if whole("held_out", asked) >= pairs:
        raise InputError(f"holding out {asked} of {pairs} pairs leaves none to train on")
    return asked


def learn(
    data: Any,
    outputs: Any = None,
    *,
    ensemble: str | None = None,
    held_out: int | None = None,
    error: float | None = None,
    depth: int | None = None,
    cost: str = "global",
    tied: bool = False,
    terms: Any = None,
    time: float | None = None,
    known: Any = None,
    steps: int | None = None,
    qubit_order: str | None = None,
    key: str | None = None,
    ansatz: Any = None,
    start: Any = None,
    shots: int | None = None,
    inputs: Any = None,
    gate: str | None = None,
    basis: str = "portable",
    output: FilePath | None = None,
    format: str = "qasm2",
    report: FilePath | None = None,
    max_seconds: float | None = None,
    seed: int = 0,
    quiet: bool = False,
    progress: Callable[[Progress], None] | None = None,
) -> Learned:
    """Learn a unitary from pairs of states, or from a function that estimates an infidelity.

    `data` is a file of pairs, a `Pairs`, a list of inputs that goes with `outputs`, or that
    function. With `terms` and `time`, the result holds a Hamiltonian's coefficients. With `ansatz`,
    it holds that circuit's parameters. docs/learning.md explains every option.
    """
    given = dict(locals(), cost=None if cost == "global" else cost)
    _check_combination(given, callable(data))
    options = Options.checked(
        time=1 if terms is None else evolution_time(time), error=error, depth=depth, cost=cost,
        tied=tied, gate=gate, basis=basis, format=format, max_seconds=max_seconds, seed=seed,
    )  # fmt: skip
    if not options.time:
        raise InputError("no coefficient can be learned from a time of zero")
    given["steps"] = None if steps is None else whole("steps", steps, least=1)
    check_outputs([output, report], inputs=[data, terms, known])
    log = Log(command_line(learn, locals()), None if quiet else progress)
    with own_machine(options.max_seconds, catch_interrupt=True) as budget:
        if callable(data):
            model = Model(
                given, options.time, None if inputs is None else read_states(inputs).qubits
            )
            shots = DEFAULT_SHOTS if shots is None else whole("shots", shots)
            found = learn_from_function(data, model, inputs, shots, options, budget, log.hear)
        else:
            pairs = _labelled(load_pairs(data, outputs), ensemble)
            held_out = _held_out(len(pairs), held_out)
            model = Model(given, options.time, pairs.qubits)
            options = options.with_a_goal() if model.template is None else options
            job = job_on_pairs(pairs, held_out, options, budget)
            job.on_progress = log.hear
            found = learn_from_pairs(job, model, pairs, held_out)
        found["stop_reason"] = budget.stopped or found["stop_reason"]
        result = Learned(
            **found,
            _record=Record(log.command, steps=thinned(log.heard)),
            gate=options.gate,
            seconds=budget.seconds,
            seed=options.seed,
            options={name: np.asarray(given[name]).tolist() for name in REPORTED_AS_GIVEN}
            | {name: getattr(options, name) for name in REPORTED_AS_CHECKED},
        )
        result.write(output, report)
    return result
