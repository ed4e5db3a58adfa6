"""Pick the engine by predicted cost."""

from typing import NamedTuple

from tncompile.engines.dense import DenseEngine
from tncompile.engines.rank_two import RankTwoEngine
from tncompile.engines.sideways import SidewaysEngine

EngineType = type[SidewaysEngine] | type[RankTwoEngine] | type[DenseEngine]


class Plan(NamedTuple):
    """An engine, with the multiply-adds and bytes that one gradient takes on it."""

    engine: EngineType
    work: float
    size: float


def cheapest_plan(sites: int, bond_dimension: float, layers: int, rank: int = 4) -> Plan:
    """The plan for a brickwork whose blocks have at most this operator rank."""
    engines: list[EngineType] = [SidewaysEngine, DenseEngine]
    if rank <= 2:
        engines.append(RankTwoEngine)
    plans = [Plan(engine, *engine.cost(sites, bond_dimension, layers)) for engine in engines]
    return min(plans, key=lambda plan: plan.work)
