"""A result's figures, as the page's headline and its tables."""

from collections.abc import Iterator

from tncompile.risks.certificate import EXACT_FLOOR
from tncompile.workflows.page.markup import Markup, html, table, together
from tncompile.workflows.results.learned import Learned
from tncompile.workflows.results.result import Result, Verification
from tncompile.workflows.results.summary import KINDS
from tncompile.workflows.series import Series

MOST_ROWS = 100
RIVALS = {"equal_depth": "equal depth", "equal_error": "equal error", "least_total": "least total"}
DETAILS = {
    "haar_risk": "Mean infidelity over all states",
    "product_risk": "Mean infidelity over product states",
    "total_error": "Total with gate noise (an estimate)",
    "worst_case_error": "Worst case, in the spectral norm",
    "training_cost": "Training cost",
    "test_cost": "Cost on held-out pairs",
    "held_out_pairs": "Held-out pairs",
    "determined": "The data determines the circuit",
    "least_states": "Product states needed, at least",
    "ansatz": "Ansatz",
    "global_phase": "Global phase",
    "stop_reason": "Stop reason",
    "seconds": "Seconds",
}

Card = tuple[str, str, str]  # a name, a figure, and a note on it


def _small(error: float) -> str:
    return f"{error:.2e}" if error else "0"


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _error(result: Verification | Learned) -> Card:
    if result.error is None or result.error_kind is None:
        return "Error", "unknown", "no random pairs were held out"
    spread = f", ± {result.error_uncertainty:.1e}" if result.error_kind == "estimate" else ""
    rounding = ", at rounding's level" * (0 < result.error < EXACT_FLOOR)
    return "Error", _small(result.error), KINDS[result.error_kind] + (spread or rounding)


def _cards(result: Verification | Learned | Series) -> Iterator[Card]:
    if isinstance(result, Series):
        yield "Largest error", *_error(max(result, key=lambda it: it.error))[1:]
        yield "Greatest depth", f"{max(it.two_qubit_depth for it in result):,}", f"{result[0].gate}"
        yield "Times", f"{len(result):,}", f"from {min(result.times):g} to {max(result.times):g}"
        yield "Qubits", f"{result[0].qubits:,}", ""
        return
    depth, gates = result.two_qubit_depth, result.two_qubit_gates
    yield _error(result)
    name = f"{result.gate or 'two-qubit'} gate{'s' * (gates != 1)}"
    yield "Two-qubit depth", f"{depth:,}", f"{gates:,} {name}"
    if isinstance(result, Learned):
        pairs = f"on {result.training_pairs} pairs" if result.training_pairs else "from shots"
        yield "Training cost", f"{result.training_cost:.2e}", pairs
    elif result.baseline and (rival := result.baseline.equal_error):
        ratio = f"{rival.two_qubit_depth / depth:.1f}× " if depth else ""
        yield "Best formula's depth", f"{rival.two_qubit_depth:,}", f"{ratio}at equal error"
    elif isinstance(result, Result) and result.input_depth is not None:
        yield "The input's depth", f"{result.input_depth:,}", f"in {result.gate} gates"
    yield "Qubits", f"{result.qubits:,}", ""


def headline(result: Verification | Learned | Series) -> Markup:
    cards = together(
        html(t"<div><span>{name}</span><b>{figure}</b><span>{note}</span></div>")
        for name, figure, note in _cards(result)
    )
    return html(t'<div class="cards">{cards}</div>')


def times(series: Series) -> Markup:
    """Of a long series, evenly spread rows."""
    stride = 1 + (len(series) - 1) // MOST_ROWS
    rows = []
    for time, it in [*zip(series.times, series, strict=True)][::stride]:
        rival = it.baseline and it.baseline.equal_error
        sizes = it.two_qubit_depth, it.two_qubit_gates, rival.two_qubit_depth if rival else ""
        rows.append((f"{time:g}", *_error(it)[1:], *sizes, _text(it.met)))
    head = "Time", "Error", "Kind", "Depth", "Gates", "Best formula's depth", "Met"
    note = f"One time in {stride} is listed." * (stride > 1)
    return html(t"<h2>Times</h2>{table(head, rows)}<p>{note}</p>")


def checks(result: Verification) -> Markup:
    rows = [(name, f"{error:.3e}") for name, error in (result.error_checks or {}).items()]
    found = table(("Method", "Error"), rows)
    return html(t"<h2>The error by each method</h2>{found}") if rows else Markup()


def formulas(result: Verification) -> Markup:
    rows = [
        (
            words,
            f"{it.scheme} × {it.steps} on {it.splitting}",
            it.two_qubit_depth,
            it.two_qubit_gates,
            _small(it.error),
            KINDS[it.error_kind],
        )
        for key, words in RIVALS.items()
        if (it := getattr(result.baseline, key, None))
    ]
    found = table(("At", "Formula", "Depth", "Gates", "Error", "Kind"), rows)
    return html(t"<h2>Best product formulas</h2>{found}") if rows else Markup()


def details(result: Verification | Learned) -> Markup:
    values = {words: getattr(result, key, None) for key, words in DETAILS.items()}
    if isinstance(result, Verification) and result.error_kind == "bound" and not result.state:
        product = min((result.product_risk or 0) + (result.product_risk_uncertainty or 0), 1)
        for key, bound in ("haar_risk", result.haar_risk), ("product_risk", product):
            values[DETAILS[key]] = f"at most {_text(bound)}" if bound else None
    rows = [(words, _text(it)) for words, it in values.items() if it is not None]
    if isinstance(result, Result) and (training := result.training):
        rows.insert(0, (f"Training cost on {training.samples} states", _text(training.cost)))
    if isinstance(result, Result) and result.slices > 1:
        rows.insert(0, ("Joined from slices", _text(result.slices)))
    return html(t"<h2>Other figures</h2>{table((), rows)}")
