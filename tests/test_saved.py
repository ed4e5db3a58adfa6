"""A saved result opens whole, and any other file is refused with its cause."""

import hashlib
import json
import pickle
from pathlib import Path

import pytest
from oracles import check, ising
from qiskit import QuantumCircuit

import tncompile

STORED = Path(__file__).with_name("result_format_1.json")


def measured():
    circuit = QuantumCircuit(3)
    circuit.rxx(2e-5, 0, 2)
    return tncompile.compile(circuit.measure_all(inplace=False), error=1e-11)


def learned():
    pairs = tncompile.make_pairs("ising:n=2", 0.2, tncompile.sample_states("product", 2, 10))
    return tncompile.learn(pairs, terms="ising:n=2", time=0.2, steps=2)


RESULTS = {
    "trained": lambda: tncompile.compile("ising:n=2", 0.5, gate="rzz", depth=1, samples=2),
    "state": lambda: tncompile.compile("ising:n=3", 0.5, state="neel", ansatz="formula"),
    "series": lambda: tncompile.compile("ising:n=3", times=[0.4, 0], ansatz="formula"),
    "power": lambda: tncompile.load(STORED).power(-2),
    "fast forward": lambda: tncompile.fast_forward("ising:n=2", 0.2, multiple=3, layers=1),
    "verified": lambda: tncompile.verify("ising:n=3", tncompile.load(STORED).to_qasm(), 0.5),
    "measured": measured,
    "learned": learned,
}


def drawn(figure):
    return [line.get_xydata().tolist() for axes in figure.axes for line in axes.lines]


@pytest.mark.parametrize("make", RESULTS.values(), ids=RESULTS)
def test_round_trip(make, tmp_path):
    (result := make()).save(tmp_path / "a")
    loaded = tncompile.load(tmp_path / "a")
    assert type(loaded) is type(result) and loaded == result
    assert loaded.to_dict() == result.to_dict()
    assert drawn(loaded.plot()) == drawn(result.plot())
    if hasattr(result, "to_qasm"):
        assert loaded.to_qasm() == result.to_qasm()
    loaded.save(tmp_path / "b")
    assert (tmp_path / "b").read_bytes() == (tmp_path / "a").read_bytes()
    if isinstance(loaded, tncompile.FastForward):
        with pytest.raises(tncompile.InputError, match="one multiple"):
            loaded.at(2)


def test_format_1_stays_readable():
    result = tncompile.load(STORED)
    check(result, ising(3), 0.5)
    assert result.baseline.equal_error.two_qubit_depth > result.two_qubit_depth
    assert result.to_dict()["version"] == "0.1.0" and len(result.local_errors) == 3
    assert all(result.plot(it).axes for it in ("depth", "convergence", "local", "circuit"))


def test_a_result_can_go_to_another_process():
    result = tncompile.compile("ising:n=3", 0.5, ansatz="formula", progress=lambda _: None)
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()


def test_spacing_and_key_order_do_not_matter(tmp_path):
    text = json.dumps(json.loads(STORED.read_text()), indent=2, sort_keys=True)
    (tmp_path / "r").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert tncompile.load(tmp_path / "r") == tncompile.load(STORED)


def resealed(text):
    document = json.loads(text)
    digest = hashlib.sha256(json.dumps(document["content"], sort_keys=True).encode())
    return json.dumps(document | {"sha256": digest.hexdigest()})


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda it: it[: len(it) // 2], "is damaged"),
        (lambda it: it.replace('"time": 0.5', '"time": 0.6'), "checksum"),
        (lambda it: it.replace('_result": 1', '_result": 2'), "format 2.*upgrade"),
        (lambda it: resealed(it.replace('["rzz"', '["reset"')), "no gate 'reset'"),
        (lambda it: resealed(it.replace('"error_kind"', '"kind"')), "not a result"),
        (lambda it: json.dumps(json.loads(it)["content"]["report"]), "is a report"),
        (lambda it: "OPENQASM 2.0;", "not a saved result"),
        (lambda it: "[" * 10**6, "not a saved result"),
        (lambda it: "[]", "not a saved result"),
        (lambda it: "", "not a saved result"),
    ],
)
def test_bad_files(spoil, message, tmp_path):
    (tmp_path / "r").write_text(spoil(STORED.read_text()))
    with pytest.raises(tncompile.InputError, match=message):
        tncompile.load(tmp_path / "r")


def test_bad_paths(tmp_path):
    with pytest.raises(tncompile.InputError, match="cannot read"):
        tncompile.load(tmp_path / "none")
    with pytest.raises(tncompile.InputError, match="name of a file"):
        tncompile.load(0)
    with pytest.raises(tncompile.InputError, match="folder"):
        tncompile.load(STORED).save(tmp_path)


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "r").write_text("old")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(tncompile.InputError, match="No space"):
        tncompile.load(STORED).save(tmp_path / "r")
    assert [it.read_text() for it in tmp_path.iterdir()] == ["old"]
