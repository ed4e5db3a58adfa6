"""Check a CUDA card against two CPU cores, and time both. It fails if any result differs.

It prints a Markdown table. With --save, it also replaces data/device.csv.
"""

import argparse
import csv
import math
import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import tncompile
from tncompile.circuits.circuit import Circuit
from tncompile.circuits.formulas import EVEN_FIRST, STRANG, Formula
from tncompile.engines.choice import cheapest_pair_plan, circuit_plan
from tncompile.engines.vectors import VectorEngine
from tncompile.hamiltonians.arrangement import arrange
from tncompile.hamiltonians.chain import Chain
from tncompile.hamiltonians.load import load_hamiltonian
from tncompile.targets.state_evolution import ProductPairs
from tncompile.targets.target import Target
from tncompile.tensors.machine import Budget, own_machine
from tncompile.tensors.matrices import Array, evolve, kron, nearest_unitary, realigned, upright
from tncompile.tensors.mpo import Mpo, distance

TIMED_SECONDS, MOST_CALLS = 2, 25
FIT_ERROR = 1e-7


def relative_gap(found: tuple[Array, ...], wanted: tuple[Array, ...]) -> float:
    pairs = zip(found, wanted, strict=True)
    return max(np.linalg.norm(one - other) / np.linalg.norm(other) for one, other in pairs)


class Case(NamedTuple):
    """`prepare(device)` gives the call to time. Its results may differ by `allowed`."""

    name: str
    prepare: Callable[[str], Callable[[], object]]
    gap: Callable[..., float] = relative_gap
    allowed: float = 1e-10


def chain(model: str, duration: float) -> Chain:
    return arrange(load_hamiltonian(model), duration).chain


def brickwork(sites: int, layers: int) -> Circuit:
    """The Ising chain's Strang formula, with every block shaken."""
    circuit = Formula(EVEN_FIRST, STRANG, layers // 2).circuit(chain(f"ising:n={sites}", 2))
    noise = np.random.default_rng(0).normal(0, 0.01, (len(circuit.blocks), 4, 8)).view(complex)
    return circuit.with_blocks(evolve(noise + noise.conj().mT) @ circuit.blocks)


@cache
def ising_target(sites: int) -> Mpo:
    with own_machine(device="cpu") as budget:
        return Target(chain(f"ising:n={sites}", 2), budget).coarse(FIT_ERROR)


@cache
def ising_pairs(count: int) -> tncompile.Pairs:
    with own_machine(device="cpu") as budget:
        return ProductPairs(chain("ising:n=50", 2), budget, [0])(range(count), 1e-4)


def gradient(circuit: Circuit, rank: int = 4) -> Callable[[], object]:
    target = ising_target(circuit.sites)
    engine = circuit_plan(circuit, target.bond_dimension, rank).engine(target, circuit)
    return partial(engine.environments, circuit.blocks)


def rzz_gradient(layers: int) -> Callable[[], object]:
    circuit = brickwork(50, layers)
    left, values, right = np.linalg.svd(realigned(circuit.blocks))
    blocks = upright((left[..., :2] * values[:, None, :2]) @ right[:, :2])
    return gradient(circuit.with_blocks(blocks), rank=2)


def wide_gradient(layers: int) -> Callable[[], object]:
    """Blocks on second neighbours join the brickwork."""
    circuit = brickwork(50, layers)
    far = np.array([(site, site + 2) for site in range(48)])
    turns = nearest_unitary(np.eye(2) + np.random.default_rng(0).normal(0, 0.1, (2, 48, 2, 2)))
    pairs, blocks = np.r_[circuit.pairs, far], np.r_[circuit.blocks, kron(*turns)]
    return gradient(Circuit(50, pairs, blocks))


def states_gradient(count: int, layers: int) -> Callable[[], object]:
    pairs, circuit = ising_pairs(count), brickwork(50, layers)
    engine = cheapest_pair_plan(pairs, layers).engine(pairs, circuit, 1e-4)
    return partial(engine.environments, circuit.blocks)


def vector_gradient(sites: int, layers: int) -> Callable[[], object]:
    circuit = brickwork(sites, layers)
    states = np.random.default_rng(0).normal(size=(2, 2, 2 << sites)).view(complex)
    return partial(VectorEngine(*states, circuit).environments, circuit.blocks)


def target(model: str, duration: float, tolerance: float) -> Case:
    def build() -> Mpo:
        return Target(chain(model, duration), Budget()).fine(tolerance)

    name = f"Target: {model}, t = {duration}, to {tolerance:.0e}"
    return Case(name, lambda _: build, distance, 2 * tolerance)


def compiled(model: str, duration: float, **options: object) -> Case:
    """A search can carry rounding into another path, so only its errors are compared."""

    def prepare(device: str) -> Callable[[], object]:
        return lambda: tncompile.compile(model, duration, device=device, **options).error

    listed = ", ".join(f"{key} {value}" for key, value in options.items())
    name = f"Compile: {model}, t = {duration}, {listed}"
    return Case(name, prepare, lambda found, wanted: abs(math.log(found / wanted)), 0.3)


SECTIONS = {
    "gradients": [
        Case("Gradient: 7 SU(4) layers", lambda _: gradient(brickwork(50, 7))),
        Case("Gradient: 9 SU(4) layers", lambda _: gradient(brickwork(50, 9))),
        Case("Gradient: 13 SU(4) layers", lambda _: gradient(brickwork(50, 13))),
        Case("Gradient: 15 SU(4) layers", lambda _: gradient(brickwork(50, 15))),
        Case("Gradient: 25 RZZ layers", lambda _: rzz_gradient(25)),
        Case("Gradient: second neighbours, 6 blocks across a cut", lambda _: wide_gradient(7)),
        Case("Gradient: 64 states, 9 layers", lambda _: states_gradient(64, 9)),
        Case("Gradient: 2 vectors of 18 qubits, 21 layers", lambda _: vector_gradient(18, 21)),
        Case("Gradient: a raced start, 7 layers", lambda _: gradient(brickwork(10, 7))),
        Case("Gradient: a raced start, 11 layers", lambda _: gradient(brickwork(10, 11))),
    ],
    "targets": [target("ising:n=50", 2, 1e-6), target("heisenberg:n=50", 0.5, 1e-4)],
    "compiles": [
        compiled("ising:n=50", 2, gate="su4", depth=9),
        compiled("ising:n=50", 2, gate="su4", depth=11),
    ],
}


def timed(case: Case, device: str) -> tuple[object, float, float]:
    """The result, the seconds of the first call, and the median of later ones if there is time."""
    with own_machine(device=device):
        call, seconds = case.prepare(device), list[float]()
        while len(seconds) < MOST_CALLS and sum(seconds[1:]) < TIMED_SECONDS:
            began = time.perf_counter()
            result = call()
            seconds.append(time.perf_counter() - began)
            if seconds[0] > 5 * TIMED_SECONDS:
                break
    return result, seconds[0], statistics.median(seconds[1:] or seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", choices=SECTIONS, help="default: all")
    parser.add_argument("--save", action="store_true")
    settings = parser.parse_args()
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    try:
        with own_machine(device="cuda"):
            import cupy

            print(cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)["name"].decode())
    except tncompile.InputError as error:
        sys.exit(str(error))
    header = "Task", "CPU, s", "Card, s", "Speed-up", "Card's first call, s", "Difference"
    print("\n|", " | ".join(header), "|\n" + "|---" * len(header) + "|")
    rows, failed = [header], []
    for case in (case for name in settings.sections or SECTIONS for case in SECTIONS[name]):
        (wanted, _, cpu), (found, first, card) = timed(case, "cpu"), timed(case, "cuda")
        if not (gap := case.gap(found, wanted)) <= case.allowed:
            failed.append(case.name)
        figures = f"{cpu:.3g}", f"{card:.3g}", f"{cpu / card:.1f}", f"{first:.2g}", f"{gap:.0e}"
        rows.append((case.name, *figures))
        print("|", " | ".join(rows[-1]), "|", flush=True)
    if settings.save:
        with open(Path(__file__).resolve().parents[1] / "data/device.csv", "w", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(rows)
    if failed:
        sys.exit("the card's results differ in: " + "; ".join(failed))


if __name__ == "__main__":
    main()
