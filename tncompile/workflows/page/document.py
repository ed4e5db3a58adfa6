"""The page. It has no scripts, and its plots are inside it, so it needs no other file."""

import base64
import io
from collections.abc import Iterator

from tncompile.workflows.page import tables
from tncompile.workflows.page.markup import Markup, html, together
from tncompile.workflows.page.plots import Plot, plots
from tncompile.workflows.results.learned import Learned
from tncompile.workflows.results.report import Report
from tncompile.workflows.results.result import Result, Verification
from tncompile.workflows.results.summary import shortfall
from tncompile.workflows.series import Series

LONGEST_NAME = 120
# Every rule is under one class, so that none reaches the rest of a notebook.
STYLE = Markup("""
.tncompile { box-sizing: border-box; max-width: 880px; margin: 0 auto; padding: 24px;
  background: #fff; color: #1d2430; font: 15px/1.5 system-ui, sans-serif; }
.tncompile h1 { margin: 0; font-size: 25px; color: inherit; overflow-wrap: anywhere; }
.tncompile h2 { margin: 30px 0 6px; font-size: 18px; color: inherit; }
.tncompile p { margin: 6px 0; color: #566070; overflow-wrap: anywhere; }
.tncompile p.met { color: #17703a; }
.tncompile p.missed { padding: 8px 12px; border-radius: 6px; background: #fdeceb; color: #9c2218; }
.tncompile img { width: 100%; }
.tncompile pre { margin: 0; padding: 12px; border-radius: 6px; background: #f3f5f8; color: inherit;
  font-size: 13px; white-space: pre-wrap; overflow-wrap: anywhere; user-select: all; }
.tncompile .cards { display: flex; flex-wrap: wrap; gap: 10px; margin: 16px 0 12px; }
.tncompile .cards div { flex: 1 1 130px; padding: 10px 14px; border-radius: 6px;
  background: #f3f5f8; }
.tncompile .cards b { display: block; font-size: 24px; }
.tncompile .cards span { font-size: 13px; color: #566070; }
.tncompile .wide { overflow-x: auto; }
.tncompile table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
.tncompile td, .tncompile th { padding: 4px 24px 4px 0; border-bottom: 1px solid #e3e7ec;
  background: #fff; color: #1d2430; font-size: 14px; text-align: left; white-space: nowrap; }
.tncompile td.long { min-width: 14em; white-space: normal; }
""")

Shown = Verification | Learned | Series


def _leading(result: Shown) -> Verification | Learned:
    """Of a series, the longest time."""
    if isinstance(result, Series):
        return result[result.times.index(max(result.times, key=abs))]
    return result


def _short(text: str) -> str:
    return text if len(text) <= LONGEST_NAME else text[:LONGEST_NAME] + "…"


def _title(result: Shown) -> str:
    if isinstance(one := _leading(result), Learned):
        return "A learned Hamiltonian" if one.coefficients else "A learned circuit"
    name = _short(one.target)
    if isinstance(result, Series):
        return f"{name} at {len(result)} time{'s' * (len(result) > 1)}"
    if not isinstance(one, Result):
        name, time = f"A circuit against {name}", one.options["time"]
    elif (time := one.time) is None and one.exponent != 1:
        name += f" to the power {one.exponent}"
    return name if time is None else f"{name} at t = {time:g}"


def _verdict(result: Shown) -> Iterator[Markup]:
    one = _leading(result)
    if not result.met:
        text = shortfall(result)
        yield html(t'<p class="missed">{text[0].upper()}{text[1:]}.</p>')
    elif goal := one.options["error"]:
        yield html(t'<p class="met">The goal of {goal:g} is met.</p>')
    if isinstance(one, Verification) and one.state:
        yield html(
            t"<p>The error is 1 − |⟨ψ|U†V|0⟩|². It holds for the start state {_short(one.state)} "
            t"only: the circuit runs from all zeros, and is not the evolution of any other.</p>"
        )
    elif one.error is not None:
        yield html(
            t"<p>The error is 1 − |Tr(U†V)|²/4ⁿ of the circuit as it is written: an average over "
            t"states, not a worst case.</p>"
        )


def _section(plot: Plot) -> Markup:
    image = Markup()
    if plot.draw:
        plot.draw().savefig(buffer := io.BytesIO(), format="svg", dpi=150, metadata={"Date": None})
        data = Markup(base64.b64encode(buffer.getvalue()).decode())
        image = html(t'<img alt="{plot.title}" src="data:image/svg+xml;base64,{data}">')
    return html(t"<h2>{plot.title}</h2>{image}<p>{plot.caption}</p>")


def _command(one: Verification | Learned) -> Markup:
    command, note = one._record.command, f"Made by tncompile {one._record.version}."
    if command.startswith("tncompile."):
        note += " This is Python: an argument that was an object appears as its name."
    if isinstance(one, Result) and one.exponent != 1:
        note += f" In Python, power({one.exponent}) of that result gives this one."
    return html(t"<h2>To repeat the run</h2><pre>{command}</pre><p>{note}</p>")


def _parts(result: Shown) -> Iterator[Markup]:
    yield html(t"<h1>{_title(result)}</h1>")
    yield tables.headline(result)
    yield from _verdict(result)
    one = _leading(result)
    if isinstance(result, Series):
        yield from map(_section, plots(result).values())
        yield tables.times(result)
        yield html(t"<br><h1>The longest time, t = {one.options['time']:g}</h1>")
    if isinstance(one, Verification):
        yield tables.checks(one)
    for name, plot in plots(one).items():
        yield _section(plot)
        if name == "depth" and isinstance(one, Verification):
            yield tables.formulas(one)
    yield tables.details(one)
    yield _command(one)


def article(result: Report) -> str:
    """The page's content, which a notebook can hold."""
    assert isinstance(result, Shown)
    return str(
        html(t'<style>{STYLE}</style><div class="tncompile">{together(_parts(result))}</div>')
    )


def page(result: Report) -> str:
    assert isinstance(result, Shown)
    document = html(
        t'<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">\n'
        t'<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        t'<link rel="icon" href="data:,"><title>tncompile: {_title(result)}</title></head>\n'
        t"<body>{Markup(article(result))}</body></html>\n"
    )
    return str(document)
