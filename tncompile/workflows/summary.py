"""Results in a few lines of plain text."""

from tncompile.workflows.inspect import Inspection
from tncompile.workflows.result import FormulaFigures, Result, Verification

# What to change when the goal was missed, by the reason that the search stopped.
ADVICE = {
    "time limit": "raise --max-seconds",
    "interrupted": "let the search run longer",
    "precision limit": "raise --error, which is below what double precision can certify here",
    "verified": "raise --error, or use a better circuit",
}


def _error(value: float, kind: str) -> str:
    return f"{value:.3g} ({'exact' if kind == 'exact' else 'an upper bound'})"


def _formula(figures: FormulaFigures) -> str:
    return (
        f"depth {figures.two_qubit_depth}, error {_error(figures.error, figures.error_kind)}; "
        f"{figures.scheme} x {figures.steps} on {figures.splitting}"
    )


def summarise(result: Verification) -> str:
    lines = [
        f"{result.qubits} qubits, {result.gate or 'two-qubit'} depth {result.two_qubit_depth}, "
        f"{result.two_qubit_gates} two-qubit gates ({result.stop_reason}, {result.seconds:.1f} s)",
        f"error {_error(result.error, result.error_kind)}: "
        "an average over states, not a worst case",
    ]
    if isinstance(result, Result) and result.baseline:
        if result.total_error is not None:
            lines.append(f"total with gate noise {result.total_error:.3g} (an estimate)")
        lines.append(
            "Best Trotter circuit (product formula)"
            + (", which is the one written:" if result.ansatz == "formula" else ":")
        )
        at_depth, at_error, noisy = (
            getattr(result.baseline, it) for it in ("equal_depth", "equal_error", "least_total")
        )
        lines.append(f"  at equal depth: {_formula(at_depth) if at_depth else 'none found'}")
        lines.append(f"  at equal error: {_formula(at_error) if at_error else 'none found'}")
        if at_error and at_error.two_qubit_depth > result.two_qubit_depth > 0:
            lines[-1] += f" ({at_error.two_qubit_depth / result.two_qubit_depth:.1f}x as deep)"
        if noisy:
            lines.append(f"  with gate noise: total {noisy.total_error:.3g} at {_formula(noisy)}")
    return "\n".join(lines)


def shortfall(result: Verification) -> str:
    """Why the goal was not met, and what to change."""
    limited = result.options.get("depth") is not None
    otherwise = "raise --depth or --error" if limited else "raise --error or shorten --time"
    return (
        f"the error {result.options['error']:g} was not met: the circuit has "
        f"{_error(result.error, result.error_kind)}; {ADVICE.get(result.stop_reason, otherwise)}"
    )


def summarise_inspection(found: Inspection) -> str:
    lines = [
        f"qubits: {found.qubits}",
        f"terms: {found.terms}, on up to {found.max_weight} qubits each",
    ]
    if found.layout is not None:
        in_order = found.layout == tuple(range(found.qubits))
        order = "in the order of their numbers" if in_order else " ".join(map(str, found.layout))
        lines.append(f"geometry: an open chain of qubits {order}")
        lines.append(f"conserves number: {'yes' if found.conserves_number else 'no'}")
    if found.fits and found.memory_bytes is not None:
        lines.append(
            f"target (estimates): bond {found.bond_dimension:.0f}, "
            f"{found.memory_bytes / 2**20:,.0f} MiB, {found.target_seconds:.1f} s to build"
        )
    verdicts = {True: "yes", False: f"no: {found.obstacle}", None: "give --time for a forecast"}
    return "\n".join([*lines, f"fits: {verdicts[found.fits]}"])
