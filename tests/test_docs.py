"""The examples in the README and the docs run, page by page."""

import re
import shlex
from functools import partial
from pathlib import Path

import pytest

import tncompile
from tncompile import cli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
CHAIN = re.compile(r"(?<=:n=)\d+")
DEEP = 'OPENQASM 2.0; include "qelib1.inc"; qreg q[2];' + "rzz(0.1) q[0],q[1]; rx(0.1) q;" * 6


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [line for line in lines if line.startswith("tncompile ")]


def runs_here(command):
    """Whether it needs no card, and no file but the one that the test makes."""
    _, name, target, *options = shlex.split(command, comments=True)
    known = CHAIN.search(target) or target == "deep.qasm"
    return known and name != "verify" and not {"--device", "--coupling", "--state"} & {*options}


COMMANDS = [command for page in PAGES for command in commands(page)]


@pytest.mark.parametrize(
    "page", [it for it in PAGES if blocks(it, "python")], ids=lambda page: page.name
)
def test_python_examples(page, tmp_path, monkeypatch, capsys):
    """Where a page prints a number first, that is an error."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tncompile, "sweep", partial(tncompile.sweep, workers=1))  # less to start
    names = {}
    exec("\n".join(blocks(page, "python")), names)
    first = re.match(r"\d\.\d\S*", capsys.readouterr().out)
    goals = [it.met for it in names.values() if isinstance(getattr(it, "met", None), bool)]
    assert first or goals
    assert all(goals) and (not first or float(first[0]) < 1e-3)


@pytest.mark.parametrize("command", COMMANDS)
def test_commands_are_parsed_as_typed(command):
    _, *arguments = shlex.split(command, comments=True)
    assert cli.make_parser().parse_args(arguments).command == arguments[0]


@pytest.mark.parametrize("command", list(filter(runs_here, COMMANDS)))
def test_commands_run_on_two_qubits(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("deep.qasm").write_text(DEEP)
    _, *arguments = shlex.split(CHAIN.sub("2", command), comments=True)
    assert cli.main(arguments) == 0
    for flag in {"-o", "--report"}.intersection(arguments):
        assert Path(arguments[arguments.index(flag) + 1]).exists()
