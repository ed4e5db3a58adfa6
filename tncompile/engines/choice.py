"""Pick the engine by predicted cost."""

from typing import NamedTuple

from tncompile.circuits.circuit import Circuit
from tncompile.engines.dense import DenseEngine
from tncompile.engines.protocol import Engine
from tncompile.engines.sideways import SidewaysEngine
from tncompile.tensors.mpo import Mpo


class Plan(NamedTuple):
    """An engine, with the multiply-adds and bytes that one gradient takes on it."""

    engine: type[SidewaysEngine] | type[DenseEngine]
    work: float
    size: float


def cheapest_plan(sites: int, bond_dimension: float, layers: int) -> Plan:
    engines = (SidewaysEngine, DenseEngine)
    plans = [Plan(engine, *engine.cost(sites, bond_dimension, layers)) for engine in engines]
    return min(plans, key=lambda plan: plan.work)


def cheapest_engine(target: Mpo, wiring: Circuit) -> Engine:
    return cheapest_plan(target.sites, target.bond_dimension, wiring.layers).engine(target, wiring)
