"""A lattice's unitary, as a tensor network on the lattice's own graph."""

import math
from collections.abc import Callable

from tncompile.circuits.circuit import Circuit
from tncompile.circuits.formulas import Formula, Scheme
from tncompile.circuits.lattice import Lattice
from tncompile.errors import TooLargeError
from tncompile.targets.target import fitting_tolerance
from tncompile.tensors.machine import Budget
from tncompile.tensors.pepo import TOO_ENTANGLED, Pepo, from_blocks

STEP_SHARE = 0.25  # of a tolerance, for the product formula that stands in for the evolution
MAX_ENTRIES, COPIES = 2**20, 4  # on a site; and how many networks are held at once

# The shallowest formula within an angle of the evolution, of any scheme but one.
Reference = Callable[[float, Scheme | None], Formula]


def circuit_pepo(circuit: Circuit, tolerance: float, budget: Budget) -> Pepo:
    most = min(MAX_ENTRIES, budget.memory / (16 * COPIES * circuit.sites))
    return from_blocks(circuit.sites, circuit.pairs, circuit.blocks, tolerance, most)


class LatticeTarget:
    """A part of a lattice has the `share` of the whole's error, and uses its formulas."""

    def __init__(
        self, system: Lattice, budget: Budget, reference: Reference, share: float = 1.0
    ) -> None:
        self.system, self.budget, self._reference, self._share = system, budget, reference, share
        self._built: dict[float, Pepo] = {}
        self._too_fine = 0.0  # the widest tolerance that has failed
        self._parts: dict[Lattice, LatticeTarget] = {system: self}

    def on(self, part: Lattice) -> LatticeTarget:
        """The target for a patch or a fold of the lattice."""
        if part not in self._parts:
            share = self._share * part.sites / self.system.sites
            self._parts[part] = LatticeTarget(part, self.budget, self._reference, share)
        return self._parts[part]

    def formula(self, tolerance: float, unlike: Scheme | None = None) -> Formula | None:
        """The one that stands in for the evolution. A circuit needs none."""
        if self.system.unitary is not None:
            return None
        return self._reference(STEP_SHARE * tolerance / math.sqrt(self._share), unlike)

    def circuit(self, tolerance: float, unlike: Scheme | None = None) -> Circuit:
        formula = self.formula(tolerance, unlike)
        circuit = formula.circuit(self.system) if formula else self.system.unitary
        assert isinstance(circuit, Circuit)
        return circuit

    def _at(self, tolerance: float) -> Pepo:
        if tolerance <= self._too_fine:
            raise TooLargeError(TOO_ENTANGLED)
        if tolerance not in self._built:
            try:
                self._built[tolerance] = circuit_pepo(
                    self.circuit(tolerance), tolerance, self.budget
                )
            except TooLargeError:
                self._too_fine = tolerance
                raise
        return self._built[tolerance]

    def fine(self, tolerance: float) -> Pepo:
        """One that is at hand will do if it is so much finer that its truncation cannot matter."""
        finer = (it for it in self._built if it == tolerance or it <= tolerance / 8)
        return self._at(max(finer, default=tolerance))

    def coarse(self, error: float) -> Pepo:
        """With small bonds, but good enough to fit at this error."""
        return self._at(fitting_tolerance(error))
