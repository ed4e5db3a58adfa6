"""The page and its plots show the result's own figures, and the command repeats the run."""

import html
import re
import shlex
import subprocess
import sys
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
import rustworkx
from oracles import ising, operator

import tncompile
from tncompile.cli import main
from tncompile.workflows.page.local import on_graph
from tncompile.workflows.page.positions import positions

STORED = Path(__file__).with_name("result_format_1.json")
NAME = "it's <b>$x$ & y.txt"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def command_in(page):
    return html.unescape(re.search("<pre>(.*)</pre>", page, re.DOTALL)[1])


def series_of(figure):
    return {it.get_label(): it.get_xydata() for it in figure.axes[0].lines}


def test_the_page_is_self_contained_and_its_command_repeats_the_run():
    Path(NAME).write_text("1 [Z0 Z1] + 0.5 [X0] + 0.7 [X1 Y2] + 0.4 [Z2]")
    result = tncompile.compile(
        Path(NAME), -5e-1, error=np.float64(1e-4), gate="rzz", ansatz="formula",
        placement=(2, 0, 1), output="a b.qasm", report="r.HTML",
    )  # fmt: skip
    page = Path("r.HTML").read_text()
    assert page.startswith("<!DOCTYPE html>") and f"<b>{result.error:.2e}</b>" in page
    assert html.escape(NAME) in page and NAME not in page and "<script" not in page
    assert set(re.findall(r'(?:src|href)="(\w*)', page)) == {"data"} and page.count("<img") == 3
    Path("a b.qasm").unlink()
    program, *words = shlex.split(command_in(page))
    assert (program, main([*words, "--quiet", "--report", "r.json"])) == ("tncompile", 0)
    assert Path("a b.qasm").read_text() == result.to_qasm()


@pytest.mark.parametrize(
    ("command", "status", "plots", "words"),
    [
        ("compile ising:n=3 --times 0.0,0.3 --ansatz formula --output out", 0, 4, "at 2 times"),
        ("compile ising:n=1 --time 0 --state 1", 0, 2, "start state 1 only"),
        ("verify ising:n=3 c.qasm --time 1.0 --error 0.001", 1, 2, "was not met"),
        ("fast-forward ising:n=2 --time 0.2 --multiple 4.0 --layers 1", 0, 3, "t = 0.8"),
        ("learn p.npz --terms ising:n=2 --time 0.2", 0, 3, "A learned Hamiltonian"),
    ],
)
def test_every_command_writes_a_page(command, status, plots, words):
    tncompile.load(STORED).write("c.qasm")
    tncompile.make_pairs("ising:n=2", 0.2, tncompile.sample_states("product", 2, 4)).save("p.npz")
    assert main([*command.split(), "--report", "r.html", "--quiet"]) == status
    page = Path("r.html").read_text()
    assert words in page and page.count("<img") >= plots
    assert command_in(page).replace("time 0.0", "time 0") == f"tncompile {command} --report r.html"


def test_formulas_are_measured_only_for_a_plot_and_leave_the_report_alone():
    heard = []
    result = tncompile.compile(ising(4), 1, error=1e-5, ansatz="formula", progress=heard.append)
    told, report = len(heard), result.to_dict()
    assert "formulas" not in vars(result._evidence)
    lines = series_of(result.plot("depth"))
    assert (len(heard), result.to_dict()) == (told, report)
    assert lines["this circuit: measured"].tolist() == [[result.two_qubit_depth, result.error]]
    assert len(lines["formulas: measured"]) >= 4 and len(lines["formulas: forecast"]) >= 10
    depth, error = lines["formulas: measured"][1]
    again = tncompile.compile(ising(4), 1, depth=int(depth), ansatz="formula")
    assert again.error == pytest.approx(error, rel=0.02)
    assert command_in(result._repr_html_()).startswith("tncompile.compile(target, time=1, error=")


def test_checks_are_shown_and_working_figures_are_told_apart():
    result = tncompile.load(STORED)
    assert "other fits: working figure" in series_of(result.plot())
    checked = replace(result.inverse(), error_kind="estimate", error_checks={"a <method>": 1.25e-4})
    page = checked._repr_html_()
    assert "<td>a &lt;method&gt;</td><td>1.250e-04</td>" in page and "an estimate, ±" in page


def test_local_errors_follow_the_chain():
    terms = [("ZZ", [1, 2], 1), ("ZZ", [2, 0], 2), ("X", [0], 1), ("X", [2], 0.3)]
    result = tncompile.compile(operator(terms, 3), 0.5, ansatz="formula")
    (axes,) = result.plot("local").axes
    qubits = [int(it.get_text()) for it in axes.get_xticklabels()]
    assert qubits[1] == 2
    assert [it.get_height() for it in axes.patches] == [result.local_errors[it] for it in qubits]


def test_local_errors_sit_on_their_qubits_of_a_graph():
    figure = on_graph([0.1, 0, 0.2, 0.3, 0.4], [(0, 2), (2, 3), (3, 4), (4, 0)])
    discs = figure.axes[0].collections[1]
    named = {it.get_position(): it.get_text() for it in figure.axes[0].texts}
    found = zip(map(tuple, discs.get_offsets()), discs.get_array(), strict=True)
    assert {named[at]: it for at, it in found} == {"0": 0.1, "2": 0.2, "3": 0.3, "4": 0.4}


@pytest.mark.parametrize(
    "graph",
    [
        rustworkx.generators.grid_graph(5, 7),
        rustworkx.generators.heavy_hex_graph(5),
        rustworkx.generators.cycle_graph(30),
        rustworkx.union(*[rustworkx.generators.cycle_graph(4)] * 2),
    ],
    ids=["grid", "heavy-hex", "ring", "two parts"],
)
@pytest.mark.parametrize("shuffled", [False, True])
def test_neighbours_are_drawn_near_and_no_qubits_collide(graph, shuffled):
    names = np.random.default_rng(0).permutation(len(graph)) if shuffled else range(len(graph))
    edges = [(names[first], names[second]) for first, second in graph.edge_list()]
    places = positions(len(graph), edges)
    lengths = [abs(places[first] - places[second]) for first, second in edges]
    assert max(lengths) < 1.6 * min(lengths)
    assert min(abs(a - b) for a, b in combinations(places, 2)) > 0.5 * min(lengths)


def test_a_periodic_grid_is_drawn_as_a_grid():
    sites = np.arange(12).reshape(3, 4)
    edges = [it for k in (0, 1) for it in zip(sites.flat, np.roll(sites, 1, k).flat, strict=True)]
    assert positions(12, edges).tolist() == [k % 4 - 1j * (k // 4) for k in range(12)]


def test_a_circuit_is_drawn_gate_for_gate_and_a_large_one_in_bounded_size():
    small = tncompile.load(STORED)
    assert len(series_of(small.plot("circuit"))["rzz"]) == 2 * small.two_qubit_gates
    figure = small.power(30).plot("circuit")
    assert len(series_of(figure)["rzz"]) < 100 and len(figure.axes) == 2
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_a_plot_that_does_not_exist_says_why():
    result = tncompile.load(STORED)
    with pytest.raises(tncompile.InputError, match="one of depth, convergence, local, circuit"):
        result.plot("error")
    with pytest.raises(tncompile.InputError, match="has no search"):
        result.inverse().plot("depth")


def test_matplotlib_waits_for_a_plot_and_pyplot_is_never_loaded():
    script = """if True:
        import sys, tncompile
        result = tncompile.compile("ising:n=2", 0.1, ansatz="formula", report="r.json")
        print("matplotlib" in sys.modules)
        result.plot("circuit")
        print("matplotlib.pyplot" in sys.modules)"""
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [b"False"] * 2
