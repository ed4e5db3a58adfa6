"""The judge of a target that is too long to be held whole."""

from tncompile.circuits.circuit import Circuit
from tncompile.risks.certificate import Certificate, Risks


class SliceJudge:
    """Bounds come from the slices of the time. Of any other circuit, it knows only that its error
    is at most one."""

    def prepare(self, error: float) -> None:
        """Each slice builds its own target."""

    def certify(self, circuit: Circuit, expected_error: float) -> Certificate:
        return Certificate(0.0, 1.0, 0.0)

    def risks(self, circuit: Circuit, certificate: Certificate) -> Risks:
        """The product risk is at most the error, and so has the same bound."""
        return Risks(certificate.upper, certificate.upper, None)
