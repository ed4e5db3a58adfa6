"""The benchmark's section on every command and function, each on a small and a large input.

The inputs are random chains that nothing else uses. A command is a whole process. A function is
timed in this process, on its second call with a small input, so that imports do not count.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from processes import TNCOMPILE, Row, timed
from qiskit import QuantumCircuit, transpile
from qiskit.circuit.library import PauliEvolutionGate, efficient_su2
from qiskit.quantum_info import SparsePauliOp, random_unitary
from qiskit.transpiler.passes import HLSConfig

import tncompile

TIME = 0.4


class Inputs:
    """A random chain of so many qubits, and what is made from it, as objects and as files."""

    def __init__(self, qubits: int, folder: Path) -> None:
        random, self.qubits, self.folder = np.random.default_rng(qubits), qubits, folder
        terms = [("YY", [k, k + 1], random.uniform(0.6, 1.2)) for k in range(qubits - 1)]
        terms += [(axis, [k], random.normal(0, 0.6)) for k in range(qubits) for axis in "XZ"]
        self.operator, self.file = SparsePauliOp.from_sparse_list(terms, qubits), self.path("txt")
        strings = (" ".join(map("{}{}".format, *it[:2], strict=True)) for it in terms)
        self.file.write_text(
            " +\n".join(f"{c} [{it}]" for it, (*_, c) in zip(strings, terms, strict=True))
        )

    def path(self, suffix: str) -> Path:
        return self.folder / f"{self.qubits}.{suffix}"

    def formula(self) -> tncompile.Result:
        return tncompile.compile(self.file, TIME, ansatz="formula", output=self.path("qasm"))

    @cached_property
    def result(self) -> tncompile.Result:
        (result := self.formula()).save(self.path("json"))
        return result

    @cached_property
    def pairs(self) -> tncompile.Pairs:
        (pairs := tncompile.make_pairs(self.file, TIME, self.states())).save(self.path("npz"))
        return pairs

    def states(self) -> tncompile.States:
        return tncompile.sample_states("product", qubits=self.qubits, count=12)

    def transpiled(self) -> QuantumCircuit:
        circuit = QuantumCircuit(self.qubits)
        circuit.append(PauliEvolutionGate(self.operator, TIME), circuit.qubits)
        config = HLSConfig(PauliEvolution=[("tncompile", {})])
        return transpile(circuit, basis_gates=["cz", "rz", "sx", "x"], hls_config=config)

    @cached_property
    def ansatz(self) -> QuantumCircuit:
        return efficient_su2(self.qubits, entanglement="pairwise", reps=2)

    @cached_property
    def unitaries(self) -> list[np.ndarray]:
        return [random_unitary(2**self.qubits, seed).data for seed in (0, 1)]

    @property
    def spec(self) -> dict:
        return {"file": str(self.file), "times": [0.1, 0.2, 0.3, 0.4], "ansatz": "formula"}


class Task(NamedTuple):
    """`needs` is made before the clock starts. In `command`, {txt} is the input of that suffix."""

    name: str
    sizes: tuple[int, int]
    call: Callable[[Inputs], object]
    command: str = ""
    needs: str = "file"


def on_result(name: str, *arguments: object) -> Task:
    return Task(f"`{name}`", LONG, lambda it: getattr(it.result, name)(*arguments), needs="result")


def swept(inputs: Inputs) -> None:
    with tempfile.TemporaryDirectory() as folder:
        tncompile.sweep(inputs.spec, output=folder)


LONG, MEDIUM, SHORT = (6, 600), (6, 60), (3, 9)
TARGET = f"{{txt}} --time {TIME}"
TASKS = (
    Task("Reading", (6, 6000), lambda it: tncompile.inspect(it.file), "inspect {txt}"),
    Task("`inspect`", (6, 6000), lambda it: tncompile.inspect(it.file, TIME), f"inspect {TARGET}"),
    Task("The baseline", LONG, Inputs.formula, f"compile {TARGET} --ansatz formula"),
    Task(
        "`compile`, RZZ",
        LONG,
        lambda it: tncompile.compile(it.file, TIME, gate="rzz"),
        f"compile {TARGET} --gate rzz",
    ),
    Task("`compile`, CZ", LONG, lambda it: tncompile.compile(it.file, TIME), f"compile {TARGET}"),
    Task(
        "`compile --state`",
        MEDIUM,
        lambda it: tncompile.compile(it.file, TIME, state="neel"),
        f"compile {TARGET} --state neel",
    ),
    Task(
        "`verify`",
        LONG,
        lambda it: tncompile.verify(it.file, it.path("qasm"), TIME),
        f"verify {TARGET} {{qasm}}",
        "result",
    ),
    Task(
        "The baseline, with a page",
        LONG,
        lambda it: it.formula().to_html(),
        f"compile {TARGET} --ansatz formula --report {{html}}",
    ),
    *map(on_result, ("to_qasm", "to_qiskit", "to_cirq", "to_pytket", "to_quimb")),
    Task("`to_pennylane`, called", LONG, lambda it: it.result.to_pennylane()(), needs="result"),
    on_result("inverse"),
    on_result("power", 5),
    Task("`save`", LONG, lambda it: it.result.save(it.path("json")), needs="result"),
    Task("`load`", LONG, lambda it: tncompile.load(it.path("json")), needs="result"),
    Task("The Qiskit plugin", MEDIUM, Inputs.transpiled),
    Task("`sweep`, 4 baselines", MEDIUM, swept),
    Task("`sample_states`", LONG, Inputs.states),
    Task("`make_pairs`", LONG, lambda it: tncompile.make_pairs(it.file, TIME, it.states())),
    Task("`load_pairs`", LONG, lambda it: tncompile.load_pairs(it.path("npz")), needs="pairs"),
    Task(
        "`learn`",
        (6, 24),
        lambda it: tncompile.learn(it.pairs, gate="su4", error=0.03),
        "learn {npz} --gate su4 --error 0.03",
        "pairs",
    ),
    Task(
        "`learn --terms`",
        (6, 24),
        lambda it: tncompile.learn(it.pairs, terms=it.file, time=TIME),
        f"learn {{npz}} --terms {TARGET}",
        "pairs",
    ),
    Task(
        "`fast-forward`",
        (6, 24),
        lambda it: tncompile.fast_forward(it.file, TIME),
        f"fast-forward {TARGET}",
    ),
    Task("`least_states`", MEDIUM, lambda it: tncompile.least_states(it.ansatz), needs="ansatz"),
    Task(
        "`data_fisher_metric`",
        SHORT,
        lambda it: tncompile.data_fisher_metric(it.ansatz, it.states()),
    ),
    Task("`capacity`", SHORT, lambda it: tncompile.capacity(it.ansatz, it.states())),
    Task("`lie_algebra_dimension`", (2, 4), lambda it: tncompile.lie_algebra_dimension(it.ansatz)),
    Task(
        "`unitary_risks`",
        SHORT,
        lambda it: tncompile.unitary_risks(*it.unitaries),
        needs="unitaries",
    ),
)


def seconds(task: Task, inputs: Inputs) -> float:
    getattr(inputs, task.needs)
    began = time.perf_counter()
    task.call(inputs)
    return time.perf_counter() - began


def shown(seconds: float) -> str:
    return "<0.001" if seconds < 0.001 else f"{seconds:.2g}" if seconds < 10 else f"{seconds:.0f}"


def timing(settings: argparse.Namespace) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        sizes = {size for task in TASKS for size in task.sizes}
        inputs = {size: Inputs(size, Path(folder)) for size in sizes}
        for task in (it for it in TASKS if settings.task in it.name):
            both, commands = [inputs[size] for size in task.sizes], []
            calls = [seconds(task, it) for it in (both[0], *both)][1:]
            for it in both if task.command else []:
                paths = {suffix: it.path(suffix) for suffix in ("txt", "qasm", "npz", "html")}
                commands.append(timed([*TNCOMPILE, *task.command.format(**paths).split()]).seconds)
            yield {
                "Task": task.name,
                "Qubits": "{} / {}".format(*task.sizes),
                "Python (s)": " / ".join(shown(it) for it in calls),
                "Command (s)": " / ".join(shown(it) for it in commands),
            }
