"""A result's circuit run backward or again and again, with its error carried along.

θ = arcsin √error is a distance that no unitary on either side changes. So V† is as far from U† as
V is from U, and V^k is within k·θ of U^k.
"""

import math
import numbers
from dataclasses import fields, replace
from typing import Any

from tncompile.angles import as_angle
from tncompile.circuits.circuit import fuse, joined
from tncompile.circuits.weyl import simplify
from tncompile.errors import InputError, TooLargeError
from tncompile.options import Options
from tncompile.risks.certificate import Certificate, Estimated
from tncompile.tensors.machine import own_machine
from tncompile.workflows.job import Candidate, total_error
from tncompile.workflows.results.evidence import Findings, Settled, error_figures
from tncompile.workflows.results.result import Result
from tncompile.workflows.rewrite import exported
from tncompile.workflows.slicing.long_times import MAX_BLOCKS


def _repeated(result: Result, count: int) -> Candidate:
    """With the seams merged. Its certificate is a bound, which covers the new export too."""
    once = result._program.to_circuit()
    if abs(count) * max(len(once.blocks), 1) > MAX_BLOCKS:
        raise TooLargeError(
            f"this power would be past the limit of {MAX_BLOCKS:,} blocks; "
            "repeat the circuit on the device"
        )
    parts = [once.inverse() if count < 0 else once] * abs(count)
    circuit = simplify(joined(parts))[0] if parts else fuse(once.sites, [])
    angle = as_angle(result.error + result.error_uncertainty)
    options = Options(gate=result.options["gate"], basis=result.options["basis"])
    return exported(circuit, options, abs(count) * angle, count * result.global_phase)


def _certificate(result: Result, count: int, bound: Certificate) -> Certificate:
    if count == 0 or result.error_kind == "bound":
        return bound
    # An inverse keeps the figure. Repeats may cancel, so their error can be as low as zero.
    if result.error_kind == "estimate":
        middle = result.error if count == -1 else bound.upper / 2
        return Estimated(middle, max(bound.upper - middle, result.error_uncertainty), bound.phase)
    if count == -1:
        spread = max(bound.upper - result.error, result.error_uncertainty)
        return Certificate(result.error, spread, bound.phase)
    return bound


def _findings(certificate: Certificate) -> Findings:
    """The product risk lies between two thirds of the error and all of it."""
    if certificate.kind == "bound":
        return Findings(certificate.upper, 0.0)
    low = 2 / 3 * max(certificate.measured - certificate.uncertainty, 0)
    return Findings((certificate.upper + low) / 2, (certificate.upper - low) / 2)


def raised(result: Result, count: object) -> Result:
    if isinstance(count, bool) or not isinstance(count, numbers.Integral):
        raise InputError(f"the power must be a whole number, not {count!r}")
    if (count := int(count)) == 1:
        return result
    if result.state:
        raise InputError(
            "this circuit holds for one start state only, so its inverse and its powers are not "
            "those of the evolution; compile the new time, or compile without a state"
        )
    with own_machine():
        found = _repeated(result, count)
    certificate, record = _certificate(result, count, found.certificate), result._record
    goal, noise = result.options["error"], result.options["gate_error"]
    kept = {it.name: getattr(result, it.name) for it in fields(Result)}
    changed: dict[str, Any] = error_figures(certificate, result.qubits, None) | {
        "error_checks": result.error_checks if count == -1 else None,
        "worst_case_error": result.worst_case_error if count == -1 else None,
        "two_qubit_depth": found.depth,
        "two_qubit_gates": found.gates,
        "global_phase": math.remainder(certificate.phase, math.tau),
        "met": goal is None or certificate.upper <= goal,
        "stop_reason": "derived",
        "time": result.time * count + 0.0 if result.time is not None and record.steady else None,
        "exponent": result.exponent * count,
        "slices": max(result.slices * abs(count), 1),
        "total_error": noise and total_error(certificate.error, found.gates, noise),
        "baseline": None,
        "training": None,
        "input_depth": None,
        "_program": replace(found.program, readout=result._program.readout),
        "_evidence": Settled(_findings(certificate)),
        "_record": replace(record, steps=(), tried=()),
    }
    return Result(**kept | changed)
