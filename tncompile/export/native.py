"""Write each block exactly, in its fewest native gates."""

import math
from collections.abc import Callable
from functools import cache, partial

import numpy as np

from tncompile.circuits.circuit import Circuit
from tncompile.circuits.weyl import ZERO_ANGLE, simplify
from tncompile.export.bases import DECIMALS, euler_angles, one_qubit_gates, tidy
from tncompile.export.gates import rotation
from tncompile.export.program import Instruction, Program
from tncompile.tensors.matrices import HADAMARD, PAULIS, Array, dagger

H, S, V = HADAMARD, np.diag([1, 1j]), rotation("X", math.pi / 2)
ONE, X = PAULIS[:2]
# Rounded down, since a device that takes angles up to π/2 refuses the next number above it.
QUARTER_TURN = math.floor(math.pi / 2 * 10**DECIMALS) / 10**DECIMALS

# A core as native gates: the angles of each, and a pair of one-qubit gates around each.
Core = tuple[list[tuple[float, ...]], list[tuple[Array, Array]]]


def _in_cz(count: int, alpha: float, beta: float, gamma: float) -> Core:
    if count == 1:
        return [()], [(H, H), (H @ S, H @ S)]
    if count == 2:
        middle = rotation("X", alpha), rotation("X", beta)
        return [()] * 2, [(V, H @ V), middle, (dagger(V), dagger(V) @ H)]
    return [()] * 3, [
        (ONE, H @ dagger(S)),
        (rotation("X", -beta) @ S, S @ H),
        (rotation("X", alpha), H @ rotation("Z", gamma)),
        (ONE, H),
    ]


def _in_rzz(count: int, *angles: float) -> Core:
    """Each rotation is turned onto ZZ. An X on one side folds a negative angle over."""
    frames = [(H, H), (V, V), (X if angles[2] < 0 else ONE, ONE)][:count]
    undone = [(dagger(first), dagger(second)) for first, second in frames]
    changes = zip([*frames, (ONE, ONE)], [(ONE, ONE), *undone], strict=True)
    return (
        [(min(tidy(abs(angle)), QUARTER_TURN),) for angle in angles[:count]],
        [(new[0] @ old[0], new[1] @ old[1]) for new, old in changes],
    )


def _in_su4(count: int, *angles: float) -> Core:
    return [tuple(tidy(angle) if abs(angle) > ZERO_ANGLE else 0.0 for angle in angles)], [
        (ONE, ONE)
    ] * 2


CORES: dict[str, Callable[..., Core]] = {"cz": _in_cz, "rzz": _in_rzz, "su4": _in_su4}


def to_program(circuit: Circuit, gate: str, basis: str) -> Program:
    """The circuit, up to a phase, with one run of one-qubit gates between native gates."""
    circuit, weyl = simplify(circuit)
    waiting = np.tile(ONE, (circuit.sites, 1, 1))
    # Native gates, and the sites of the one-qubit unitaries that go between them.
    order: list[Instruction | int] = []
    unitaries = []

    @cache  # a uniform circuit has few distinct cores
    def core(count: int, *angles: float) -> tuple[list[tuple[float, ...]], Array]:
        natives, around = CORES[gate](count, *angles)
        return natives, np.array(around)

    blocks = circuit.pairs.tolist(), weyl.gate_counts(gate).tolist(), weyl.angles.tolist()
    for index, (pair, count, angles) in enumerate(zip(*blocks, strict=True)):
        held = weyl.before[index] @ waiting[pair]
        if count:
            natives, around = core(count, *angles)
            unitaries += [around[0] @ held, *around[1:-1]]
            held = around[-1]
            for native in natives:
                order += [*pair, Instruction(gate, tuple(pair), native)]
        waiting[pair] = weyl.after[index] @ held
    order += range(circuit.sites)
    eulers = iter(euler_angles(np.concatenate([*unitaries, waiting])).tolist())
    written, instructions = cache(partial(one_qubit_gates, basis)), []
    for item in order:
        if isinstance(item, Instruction):
            instructions.append(item)
        else:
            instructions += [Instruction(name, (item,), it) for name, it in written(*next(eulers))]
    return Program(circuit.sites, tuple(instructions))
