"""The error of a circuit on one start state."""

from dataclasses import dataclass

from tncompile.circuits.circuit import Circuit
from tncompile.circuits.network import as_network
from tncompile.engines.choice import circuit_pair_plan
from tncompile.risks.certificate import Certificate
from tncompile.risks.on_operator import OperatorJudge
from tncompile.targets.pairs import Pairs
from tncompile.targets.start_target import evolved
from tncompile.targets.states import States
from tncompile.tensors.machine import NOMINAL_RATE
from tncompile.tensors.mpo import Mpo, overlap
from tncompile.tensors.mps import Mps

MAX_SECONDS_PER_SITE = 0.5  # nominal, for an exact contraction off a chain


@dataclass(frozen=True, kw_only=True)
class StateJudge(OperatorJudge):
    """For a `StartTarget`: the error is 1 − |⟨ψ|U†V|`prepared`⟩|²."""

    prepared: Mps

    def _is_dear(self, mpo: Mpo, circuit: Circuit) -> bool:
        return False

    def _overlap(self, mpo: Mpo, circuit: Circuit, tolerance: float) -> tuple[complex, float]:
        pairs, budget = Pairs(States((self.prepared,)), States((mpo,))), self.target.budget
        plan = circuit_pair_plan(pairs, circuit, circuit.rank, budget.memory)
        dear = plan.work > MAX_SECONDS_PER_SITE * NOMINAL_RATE * circuit.sites
        if plan.size > budget.memory or (dear and not circuit.is_chain):
            moved = evolved(as_network(circuit), self.prepared, tolerance, budget)
            return overlap(mpo, moved), moved.deviation
        found, deviation = plan.overlaps(pairs, circuit, tolerance)
        return complex(found[0]), max(deviation, self.prepared.deviation)

    def risks(self, circuit: Circuit, certificate: Certificate) -> None:
        """A circuit for one state has no mean over others."""
