"""Pick the engine by predicted cost."""

import math
from collections.abc import Callable
from typing import NamedTuple

from tncompile.circuits.circuit import Circuit
from tncompile.engines.dense import DenseEngine
from tncompile.engines.layerwise import LayerwiseEngine
from tncompile.engines.protocol import Batches, Engine
from tncompile.engines.rank_two import RankTwoEngine
from tncompile.engines.sideways import SidewaysEngine
from tncompile.engines.vectors import VectorEngine
from tncompile.engines.wide import WideEngine
from tncompile.targets.pairs import Pairs
from tncompile.targets.states import MAX_VECTOR_QUBITS
from tncompile.tensors.backend import current_backend
from tncompile.tensors.matrices import Array
from tncompile.tensors.mpo import Mpo
from tncompile.tensors.mps import ket_bra

WORK_PER_SITE = 1e6  # multiply-adds that take as long as the calls for a site, without a batch

EngineType = type[SidewaysEngine] | type[RankTwoEngine] | type[DenseEngine]


class Plan(NamedTuple):
    """An engine, with the multiply-adds and bytes that one gradient takes on it."""

    engine: Callable[[Mpo, Circuit], Engine]
    work: float
    size: float


def cheapest_plan(sites: int, bond_dimension: float, layers: int, rank: int = 4) -> Plan:
    """The plan for a brickwork whose blocks have at most this operator rank."""
    engines: list[EngineType] = [SidewaysEngine, DenseEngine]
    if rank <= 2:
        engines.append(RankTwoEngine)
    plans = [Plan(engine, *engine.cost(sites, bond_dimension, layers)) for engine in engines]
    return min(plans, key=lambda plan: plan.work)


def wide_plan(sites: int, bond_dimension: float, crossing: float) -> Plan:
    """The plan for a circuit that is no chain, with so many blocks across a cut."""
    return Plan(WideEngine, *WideEngine.cost(sites, bond_dimension, crossing))


def circuit_plan(circuit: Circuit, bond_dimension: float, rank: int) -> Plan:
    if circuit.is_chain:
        return cheapest_plan(circuit.sites, bond_dimension, circuit.layers, rank)
    return wide_plan(circuit.sites, bond_dimension, circuit.crossing)


def exact_engine(target: Mpo, wiring: Circuit) -> Engine:
    return circuit_plan(wiring, target.bond_dimension, wiring.rank).engine(target, wiring)


class PairPlan(NamedTuple):
    """The same for pairs of states. Its engine takes the pairs, the wiring and a tolerance."""

    engine: Callable[[Pairs, Circuit, float], Engine]
    work: float
    size: float

    def overlaps(self, pairs: Pairs, circuit: Circuit, tolerance: float) -> tuple[Array, float]:
        """⟨φ|V|ψ⟩ for each pair, and the root mean square of what truncation did to V·ψ."""
        engine = self.engine(pairs, circuit, tolerance)
        found = engine.overlaps(circuit.blocks)
        return found, engine.deviation if isinstance(engine, LayerwiseEngine) else 0.0


def _operators(pairs: Pairs) -> list[Mpo]:
    return list(map(ket_bra, pairs.outputs.members, pairs.inputs.members, strict=True))


def _sideways(pairs: Pairs, wiring: Circuit, _: float) -> Engine:
    size = SidewaysEngine.cost(2, pairs.outputs.bond_dimension, wiring.layers)[1]
    batch = max(int(current_backend().batch_bytes / size), 1)
    parts = (pairs[start : start + batch] for start in range(0, len(pairs), batch))
    return Batches([SidewaysEngine(_operators(part), wiring) for part in parts])


def _rank_two(pairs: Pairs, wiring: Circuit, _: float) -> Engine:
    return Batches([RankTwoEngine(operator, wiring) for operator in _operators(pairs)])


def _wide(pairs: Pairs, wiring: Circuit, _: float) -> Engine:
    return Batches([WideEngine(operator, wiring) for operator in _operators(pairs)])


def _vectors(pairs: Pairs, wiring: Circuit, _: float) -> Engine:
    return VectorEngine(pairs.inputs.dense, pairs.outputs.dense, wiring)


def layerwise_plan(pairs: Pairs, layers: int) -> PairPlan:
    bond = max(pairs.inputs.bond_dimension, pairs.outputs.bond_dimension)
    work, size = LayerwiseEngine.cost(pairs.qubits, bond, layers)
    return PairPlan(LayerwiseEngine, work * len(pairs), size * (layers + 2))


def vector_plan(pairs: Pairs, layers: int) -> PairPlan:
    work, size = VectorEngine.cost(pairs.qubits, layers)
    return PairPlan(_vectors, work * len(pairs), size * len(pairs))


def cheapest_pair_plan(
    pairs: Pairs, layers: int, rank: int = 4, memory: float = math.inf
) -> PairPlan:
    """The plan for a brickwork whose blocks have at most this operator rank."""
    sites, count = pairs.qubits, len(pairs)
    bond = pairs.inputs.bond_dimension * pairs.outputs.bond_dimension
    work, size = SidewaysEngine.cost(sites, bond, layers)
    held = 64 * count * sites * bond**2
    plans = [layerwise_plan(pairs, layers), PairPlan(_sideways, count * work, size + 2 * held)]
    if rank <= 2:
        work, size = RankTwoEngine.cost(sites, bond, layers)
        plans.append(PairPlan(_rank_two, count * (work + WORK_PER_SITE * sites), size + held))
    if sites <= MAX_VECTOR_QUBITS:
        plans.append(vector_plan(pairs, layers))
    return min(plans, key=lambda plan: (plan.size > memory, plan.work))


def wide_pair_plan(pairs: Pairs, layers: int, crossing: float) -> PairPlan:
    """The plan for a circuit that is no chain, with so many blocks across a cut."""
    if pairs.qubits <= MAX_VECTOR_QUBITS:
        return vector_plan(pairs, layers)
    bond = pairs.inputs.bond_dimension * pairs.outputs.bond_dimension
    _, work, size = wide_plan(pairs.qubits, bond, crossing)
    return PairPlan(_wide, len(pairs) * work, size)


def circuit_pair_plan(
    pairs: Pairs, circuit: Circuit, rank: int, memory: float = math.inf
) -> PairPlan:
    if circuit.is_chain:
        return cheapest_pair_plan(pairs, circuit.layers, rank, memory)
    return wide_pair_plan(pairs, circuit.layers, circuit.crossing)
