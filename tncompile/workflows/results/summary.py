"""Results in a few lines of plain text."""

from collections.abc import Iterator, Sequence

from tncompile.options import DEFAULT_ERROR
from tncompile.risks.held_out import CONFIDENCE
from tncompile.risks.on_lattice import ECHO
from tncompile.workflows.inspect import Inspection
from tncompile.workflows.results.learned import Learned
from tncompile.workflows.results.result import FormulaFigures, Result, Verification
from tncompile.workflows.series import Series

# What to change when the goal was missed, by the reason that the search stopped.
ADVICE = {
    "time limit": "raise --max-seconds",
    "interrupted": "let the search run longer",
    "precision limit": "raise --error, which is below what double precision can certify here",
    "verified": "raise --error, or use a better circuit",
}

METHODS = {
    "operator": "target",
    "coarse operator": "target, for an error bound",
    "product": "product states",
    "lattice": "target on its lattice",
    "vectors": "dense vectors",
    "state": "evolved start state",
    "slices": "target for each slice of the time",
}
KINDS = {"exact": "exact", "bound": "an upper bound", "estimate": "an estimate"}


def _error(value: float, kind: str) -> str:
    return f"{value:.3g} ({KINDS[kind]})"


def _result_error(result: Verification | Learned) -> str:
    assert result.error is not None and result.error_kind is not None
    if result.error_kind != "estimate":
        return _error(result.error, result.error_kind)
    source = f"from held-out states, at {CONFIDENCE:.0%} confidence"
    if isinstance(result, Verification) and result.error_checks:
        source = f"by belief propagation; {ECHO} gives {result.error_checks[ECHO]:.3g}"
    return f"{result.error:.3g} +/- {result.error_uncertainty:.2g} (an estimate {source})"


def _formula(figures: FormulaFigures) -> str:
    return (
        f"depth {figures.two_qubit_depth}, error {_error(figures.error, figures.error_kind)}; "
        f"{figures.scheme} x {figures.steps} on {figures.splitting}"
    )


def _placement(qubits: Sequence[int] | None) -> list[str]:
    return [f"the model's sites are on the qubits {' '.join(map(str, qubits))}"] if qubits else []


def _learning(result: Learned) -> Iterator[str]:
    yield f"training cost {result.training_cost:.3g} on {result.training_pairs} pairs"
    if result.test_cost_interval:
        low, high = result.test_cost_interval
        interval, count = f"{low:.2g} to {high:.2g}", result.held_out_pairs
        yield f"test cost {result.test_cost:.3g} ({interval}) on {count} held-out pairs"
    if result.error is None:
        yield "error unknown: " + (
            "no pairs were held out"
            if not result.held_out_pairs
            else "these inputs do not stand for all states"
            if result.ensemble
            else "if the inputs are random, say from what with --ensemble"
        )
    if not result.determined:
        yield "the training pairs cannot determine the unitary"
    yield f"this ansatz needs {result.least_states} or more random product states"
    if result.coefficients:
        yield f"coefficients, from {result.formula}:"
        yield from (f"  {value:.8g} [{term}]" for term, value in result.coefficients.items())
        yield f"coefficients past {result.coefficient_limit:.3g} in size alias at this time"
        if result.aliasing_time:
            yield f"those found would alias past a time of {result.aliasing_time:.3g}"


def summarise(result: Verification | Learned | Series) -> str:
    if isinstance(result, Series):
        return "\n".join(f"time {it.options['time']:g}: {summarise(it)}" for it in result)
    lines = [
        f"{result.qubits} qubits, {result.gate or 'two-qubit'} depth {result.two_qubit_depth}, "
        f"{result.two_qubit_gates} two-qubit gates ({result.stop_reason}, {result.seconds:.1f} s)",
    ]
    if isinstance(result, Verification) and result.state:
        lines.append(
            f"error {_result_error(result)}: holds for the start state {result.state} only; "
            "the circuit runs from all zeros, and is not the evolution of any other state"
        )
    elif result.error is not None:
        lines.append(f"error {_result_error(result)}: an average over states, not a worst case")
    lines += _placement(result.options.get("placement"))
    if isinstance(result, Learned):
        lines += _learning(result)
    if isinstance(result, Result) and result.training:
        lines.append(
            f"training cost {result.training.cost:.3g} on {result.training.samples} product states"
        )
    if isinstance(result, Result) and result.slices > 1:
        lines.append(f"joined from {result.slices} slices of the time")
    if isinstance(result, Result) and result.total_error is not None:
        lines.append(f"total with gate noise {result.total_error:.3g} (an estimate)")
    if isinstance(result, Result) and result.worst_case_error is not None:
        lines.append(f"worst case {result.worst_case_error:.3g} (exact, in the spectral norm)")
    if isinstance(result, Result) and result.input_depth is not None:
        lines.append(
            f"the input is written as it is, in {result.gate} gates: {result.stop_reason}"
            if result.ansatz == "input"
            else f"the input has depth {result.input_depth} in {result.gate} gates"
        )
    if isinstance(result, Result) and result.baseline:
        lines.append(
            "Best Trotter circuit (product formula)"
            + (", which is the one written:" if result.ansatz == "formula" else ":")
        )
        at_depth, at_error = result.baseline.equal_depth, result.baseline.equal_error
        lines.append(f"  at equal depth: {_formula(at_depth) if at_depth else 'none found'}")
        lines.append(f"  at equal error: {_formula(at_error) if at_error else 'none found'}")
        if at_error and at_error.two_qubit_depth > result.two_qubit_depth > 0:
            lines[-1] += f" ({at_error.two_qubit_depth / result.two_qubit_depth:.1f}x as deep)"
        if noisy := result.baseline.least_total:
            lines.append(f"  with gate noise: total {noisy.total_error:.3g} at {_formula(noisy)}")
    return "\n".join(lines)


def _unlearned(result: Learned) -> str:
    if not result.determined:
        return (
            f"the {result.training_pairs} training pairs cannot determine the unitary, whatever "
            f"their cost; give at least {result.least_states} random product states"
        )
    if result.options["error"] is None:
        return (
            f"the model does not explain the pairs to {DEFAULT_ERROR:g}; add terms, use a shorter "
            "time or, if the pairs are noisy, give --error"
        )
    goal = f"the error {result.options['error']:g} was not met"
    if not result.test_cost_interval:
        return f"{goal}: no pairs were held out to measure it; give more pairs, or --held-out"
    fits = result.training_cost < result.options["error"] / 3
    advice = ADVICE.get(
        result.stop_reason, "give more pairs" if fits else "raise --error or --depth"
    )
    return f"{goal}: the test cost may be {result.test_cost_interval[1]:.3g}; {advice}"


def shortfall(result: Verification | Learned | Series) -> str:
    """Why the goal was not met, and what to change."""
    if isinstance(result, Series):
        missed = [it for it in result if not it.met]
        times = ", ".join(f"{it.options['time']:g}" for it in missed)
        return (
            f"at the times {times}; at the last of them, {shortfall(missed[-1])}"
            if missed[1:]
            else f"at the time {times}, {shortfall(missed[0])}"
        )
    if isinstance(result, Learned):
        return _unlearned(result)
    limited = result.options.get("depth") is not None
    sooner = " or shorten --time" * (result.options.get("time") is not None)
    otherwise = "raise --depth or --error" if limited else f"raise --error{sooner}"
    if result.options.get("samples"):
        otherwise += ", or give more --samples"
    return (
        f"the error {result.options['error']:g} was not met: the circuit has "
        f"{_result_error(result)}; {ADVICE.get(result.stop_reason, otherwise)}"
    )


def summarise_inspection(found: Inspection) -> str:
    lines = [f"qubits: {found.qubits}"]
    if found.terms is not None:
        lines.append(f"terms: {found.terms}, on up to {found.max_weight} qubits each")
    if found.blocks is not None:
        lines.append(f"circuit: {found.blocks} two-qubit blocks, {found.measurements} measurements")
    if found.layout is not None and found.coupling is not None:
        in_order = found.layout == tuple(range(found.qubits))
        order = "in the order of their numbers" if in_order else " ".join(map(str, found.layout))
        site_of = {qubit: site for site, qubit in enumerate(found.layout)}
        on_line = all(site_of[second] == site_of[first] + 1 for first, second in found.coupling)
        lines.append(f"geometry: {found.geometry}")
        lines.append(f"layout: qubits {order}")
        lines.append(
            f"gates: on {len(found.coupling)} edges" + " between neighbours in the layout" * on_line
        )
    lines += _placement(found.placement)
    if found.conserves_number is not None:
        lines.append(f"conserves number: {'yes' if found.conserves_number else 'no'}")
    if found.fits and found.memory_bytes is not None:
        bond = f"bond {found.bond_dimension:.0f}, " if found.bond_dimension else ""
        lines.append(
            f"{METHODS[found.train or '']} (estimates): {bond}"
            f"{found.memory_bytes / 2**20:,.0f} MiB, {found.target_seconds:.1f} s to build"
        )
    if (found.slices or 1) > 1:
        lines.append(f"slices: {found.slices}, fitted one by one and joined")
    if found.least_states:
        lines.append(f"training needs {found.least_states} or more product states at this depth")
    verdicts = {True: "yes", False: f"no: {found.obstacle}", None: "give --time for a forecast"}
    return "\n".join([*lines, f"fits: {verdicts[found.fits]}"])
