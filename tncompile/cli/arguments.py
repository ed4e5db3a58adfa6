"""The commands, their options and their help."""

import argparse
import re
from collections.abc import Callable
from typing import Any, NoReturn

import tncompile
from tncompile.options import CHOICES, DEFAULT_ERROR

# name: (type, placeholder, help). Each is the keyword of that name in Python.
OPTIONS: dict[str, tuple[Callable[[str], Any], str | None, str]] = {
    "time": (float, "T", "the evolution time: the target is exp(-iHT)"),
    "times": (str, "T1,T2,...", "a circuit for each time; -o then names a folder"),
    "state": (
        str,
        "S",
        "hold for one start state only: a bit string (qubit 0 first), neel, or a QASM file",
    ),
    "error": (
        float,
        "E",
        f"the error to meet, 1 - |Tr(U'V)|^2/4^n (compile's default: {DEFAULT_ERROR:g})",
    ),
    "depth": (int, "D", "find the lowest error at this two-qubit depth or less"),
    "gate": (str.lower, None, "the two-qubit gate that is written and counted (default: cz)"),
    "basis": (str.lower, None, "the device whose gates are written (default: portable)"),
    "ansatz": (
        str.lower,
        None,
        "free blocks (the default), a formula with free coefficients, or the best formula",
    ),
    "conserve": (str.lower, None, "make the circuit commute with the sum of all Z"),
    "gate_error": (float, "P", "minimise the error plus the noise of two-qubit gates with error P"),
    "train": (str.lower, None, "what to fit on (default: the operator if it fits in memory)"),
    "samples": (int, "N", "train on N product states (default: as many as it takes)"),
    "cost": (str.lower, None, "the cost on states (default: global)"),
    "tied": (bool, None, "train on states with the same gates all along the chain's bulk"),
    "worst_case": (bool, None, "with --depth, on up to 8 qubits, lower the spectral-norm error"),
    "certify": (str.lower, None, "what to measure on (default: the operator if it fits in memory)"),
    "engine": (
        str.lower,
        None,
        "contract on the target's own graph, or along a line (default: the graph if it is wide)",
    ),
    "ensemble": (str.lower, None, "what the inputs were drawn from, if the file does not say"),
    "held_out": (int, "N", "test on the last N pairs (default: a quarter, of ten or more)"),
    "terms": (str, "TARGET", "learn the coefficients of this Hamiltonian's terms"),
    "known": (str, "TARGET", "the part of the Hamiltonian that is known"),
    "steps": (int, "K", "use K Strang steps (default: a formula that has converged)"),
    "multiple": (float, "K", "write the circuit for K times T (default: 1)"),
    "layers": (int, "L", "the layers of two-qubit blocks in W (default: 3)"),
    "qubits": (int, "N", "the register's size (default: the highest index plus one)"),
    "qubit_order": (str.lower, None, "which end of a dense label such as XIZ is qubit 0"),
    "key": (str, "NAME", "the data set to read from an HDF5 file"),
    "coupling": (
        str,
        "line|graph|FILE",
        "where two-qubit gates may sit (default: the target's graph if it is sparse, else a line)",
    ),
    "placement": (
        str,
        "Q0,Q1,...",
        "the qubit for each site of the Hamiltonian (default: a model is fitted to the coupling)",
    ),
    "output": (str, "FILE.qasm", "where to write the circuit (default: standard output)"),
    "format": (str.lower, None, "the OpenQASM version (default: qasm2)"),
    "report": (str, "FILE.json|FILE.html", "where to write a JSON report, or a page with plots"),
    "max_seconds": (float, "S", "stop searching after this long, and write the best circuit"),
    "checkpoint": (str, "FILE", "keep the progress in this file, and resume from it"),
    "device": (str.lower, None, "where the tensors are contracted (default: cpu)"),
    "seed": (int, "K", "the seed of the random starts and states (default: 0)"),
}
READING = "qubits qubit_order key "
WRITING = "gate basis output format report max_seconds seed"
COMMANDS = {
    "compile": (
        "find a shallow circuit for exp(-iHT) or for a deep one, and certify it",
        "time times state error depth ansatz conserve gate_error train samples cost tied certify "
        "engine worst_case coupling placement checkpoint device " + READING + WRITING,
    ),
    "verify": (
        "measure the error of any circuit",
        f"time state error certify engine coupling placement device {READING} report seed",
    ),
    "inspect": (
        "say what a target holds, and whether it would fit",
        "time state error depth gate engine coupling placement " + READING,
    ),
    "learn": (
        "fit a circuit, or a Hamiltonian, to pairs of input and output states",
        "error depth ensemble held_out cost tied terms time known steps qubit_order key " + WRITING,
    ),
    "fast-forward": (
        "fit W D W', which gives any multiple of T at one depth",
        "time multiple layers error " + READING + WRITING,
    ),
}
SWEEP = "compile a grid of models, sizes, times, errors and seeds, or resume it"
EPILOG = """example:
  tncompile compile ising:n=50 --time 2 --error 1e-4 --gate rzz -o ising.qasm

exit status: 0 done, 1 the error was not met, 2 bad input or a job that cannot fit"""


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(argument_default=argparse.SUPPRESS, **settings)
        # By default -1e-3 is taken for an option.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"tncompile: {message} (see {self.prog} --help)\n")


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="tncompile",
        description=tncompile.__doc__,
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"tncompile {tncompile.__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, (purpose, options) in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=purpose)
        if name == "learn":
            command.add_argument("data", metavar="PAIRS.npz", help="a file of pairs of states")
        else:
            command.add_argument(
                "target",
                metavar="TARGET",
                help="a Hamiltonian file, a model such as ising:n=50, or a QASM file",
            )
        if name == "verify":
            command.add_argument("circuit", metavar="CIRCUIT.qasm", help="an OpenQASM 2 or 3 file")
        for option in options.split():
            kind, placeholder, text = OPTIONS[option]
            flags = ["-o"] * (option == "output") + ["--" + option.replace("_", "-")]
            if kind is bool:
                command.add_argument(*flags, action="store_true", help=text)
            else:
                command.add_argument(
                    *flags, type=kind, metavar=placeholder, choices=CHOICES.get(option), help=text
                )
        if name != "inspect":
            command.add_argument("--quiet", action="store_true", help="show no progress or summary")
    _add_sweep(commands.add_parser("sweep", help=SWEEP, description=SWEEP))
    return parser


def _add_sweep(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add(
        "spec", metavar="SPEC.toml", help='a grid, as in: models = ["ising"], sizes = [10, 20], ...'
    )
    add("-o", "--output", metavar="FOLDER", help="where results go (default: SPEC-results)")
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler (default: local processes)")
    add("--workers", type=int, metavar="N", help="local processes (default: one for each core)")
    add("--quiet", action="store_true", help="show no progress or summary")
