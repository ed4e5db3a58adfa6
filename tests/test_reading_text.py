"""Pauli sums as text and as JSON, as users type and save them."""

import contextlib
import json

import numpy as np
import pytest

from tncompile import InputError
from tncompile.hamiltonians.load import load_hamiltonian
from tncompile.hamiltonians.pauli_sum import PauliSum

WANTED = PauliSum(3, {((0, "X"), (1, "Z")): 0.5, ((2, "Y"),): -1.25, (): 2})
CLEAN = "0.5 [X0 Z1] +\n-1.25 [Y2] +\n2 []\n"
TEXTS = [
    CLEAN,
    "(0.5+0j) [X0 Z1] + (-1.25+0j) [Y2] + (2-0j) []",
    "+0.5\t[Z1, X0]\n- 1.25 [ Y2 ]\n2e0 []",
    '"0.5 [X0 Z1] +";;\n;;\n"\N{MINUS SIGN}1.25 [Y2] +";;\n"2 []";;',
    "  (0.5) [X0 Z1]\n+ (-1.25) [Y2]\n+ (2) [I0]",
    "XZI 0.5\nIIY -1.25\nIII 2",
    "XZI,+0.5\nIIY,-1.25\nIII,2.",
    "XZI: (0.5+0j)\nIIY = -1.25+0j\nI | 2",
    "0.5;XZI\n-1.25;IIY\n2;III",
    "5D-1 X Z I\n-1.25 I I Y\n2 I I I",
    "0.5 * XZI - 1.25 * IIY + 2 * III",
    "[\n('XZI', np.float64(0.5)),\n('IIY', (-1.25+0j)),\n(2, 'III'),\n]",
    "[('XZI', (0.5+0j)), ('IIY', -1.25),\n ('III', 2)]",
    "```\n0.5 X0 Z1 -\n1.25 Y2\n+\n2 I\n```",
    "| label | weight |\n|---|---|\n| XZI | 0.5 |\n| IIY | -1.25 |\n| III | 2 |",
    "3 2\n 0.5 XZ 0 1\n-1.25 Y 2\n2 I 0",
    "0.5,ZX,1,0\n-1.25,Y,2,\n2,,,",
    "XZ [0, 1] 0.5\nY [2] -1.25\nI [0] 2",
    "3\n0.5 0 X 1 Z\n-1.25 2 Y\n2",
    "0.5 X 0 Z 1\n-1.25 Y 2\n2.0",
    "X0 Z1, 0.5\nY2, -1.25\nI, 2",
    "H = 2 + 0.5X0Z1 - 1.25 Y_2",
    "0.5 * X(0) @ Z(1)\n+ -1.25 * Y(2)\n+ 2 * I",
    "(\n    0.5 * (X(0) @ Z(1))\n  + -1.25 * Y(2)\n  + 2 * I([0, 1, 2])\n)",
    "0.5 * qml.PauliX(wires=[0]) @ qml.Z(1) - 1.25 * qml.PauliY(2) + 2 * qml.Identity(0)",
    "0.500*X(q(0))*Z(q(1))-1.250*Y(q(2))+2.000*I",
]
TITLES = [
    "QubitOperator:",
    "My chain, 3 qubits",
    "3 qubits",
    "1D XXZ chain with Z2 symmetry, J = 1.0",
    "Jordan-Wigner mapping of H2 at 0.74 A [Hartree]",
    "H = 0.5",
    "H = J sum Z_i Z_{i+1} + 0.5 X_i",
    "XXZ model",
    "4x4 lattice",
    "H2 0.74",
    "2024-01-02",
    "pauli,coefficient",
    "==========",
]


@pytest.fixture
def read(tmp_path):
    def read(text, qubit_order="left"):
        (tmp_path / "h.dat").write_bytes(text.encode())
        return load_hamiltonian(tmp_path / "h.dat", qubit_order=qubit_order)

    return read


@pytest.mark.parametrize("text", TEXTS)
def test_every_spelling_however_it_is_saved(text, read):
    assert read(text) == load_hamiltonian(text, qubit_order="left") == WANTED
    assert read("\ufeff" + text.replace("\n", "\r\n")) == read(text.lower()) == WANTED
    assert read("% terms\n\n" + text.replace("\n", "  # 1 XX\n ,,\n// 2 [Z0]\n")) == WANTED
    for title in TITLES:
        assert read(f"{title}\n{text}") == WANTED, title


@pytest.mark.parametrize(
    "text",
    [
        '{"XZI": 0.25, "IIY": -1.25, "III": 2, "XZI": 0.25}',
        '{"X0 Z1": "0.5", "y2": "(-1.25+0j)", "": [2.0, 0.0]}',
        '[["XZI", 0.5], [-1.25, "IIY"], ["III", {"real": 2, "imag": 0}]]',
        '[["XZ", [0, 1], 0.5], ["Y", [2], -1.25], ["", [], 2]]',
        '[[{"1": "Z", "0": "X"}, 0.5], {"op": "Y", "qubits": [2], "coeff": -1.25}, [{}, 2]]',
        '[[[[0, "X"], [1, "Z"]], 0.5], [[["Y", 2]], -1.25], [[], 2]]',
        '{"num_qubits": 3, "num_terms": 3, "paulis": ["XZI", "IIY"], "coeffs": [0.5, -1.25],'
        ' "constant": 2, "edges": [[0, 1]], "name": "XYZ"}',
        '{"hamiltonian": {"paulis": [{"label": "XZI", "coeff": {"real": 0.5, "imag": 0.0}},'
        ' {"pauli": "IIY", "real": -1.25}, {"III": 2}]}}',
        '{"schema": "zapata-v1-qubit_op", "terms": [{"pauli_ops": [], "coefficient": {"real": 2}},'
        ' {"pauli_ops": [{"qubit": 2, "op": "Y"}], "coefficient": {"real": -1.25}}, {"pauli_ops":'
        ' [{"qubit": 0, "op": "X"}, {"op": "Z", "qubit": 1}], "coefficient": {"real": 0.5}}]}',
    ],
)
def test_json_whatever_the_extension(text, read):
    assert read(text) == read("\ufeff\r\n" + text.replace(", ", ",\r\n")) == WANTED


def test_python_containers():
    assert load_hamiltonian({"XZI": 0.5 + 0j, "IIY": -1.25, "I": 2}, qubit_order="left") == WANTED
    terms = [("XZ", (0, 1), np.float32(0.5)), ("Y", [np.int64(2)], -1.25), ("", [], 2)]
    assert load_hamiltonian(terms) == WANTED


@pytest.mark.parametrize("seed", range(10))
def test_random_sums_in_every_format(seed, read):
    random = np.random.default_rng(seed)
    qubits = int(random.integers(2, 14))
    labels = {"".join(random.choice(list("IIXYZ"), qubits)) for _ in range(20)} - {"I" * qubits}
    values = {x: float(random.normal() * 10 ** random.uniform(-9, 9)) for x in sorted(labels)}
    values["Z" * qubits] = 1
    terms = {tuple((k, p) for k, p in enumerate(x) if p != "I"): c for x, c in values.items()}
    spellings = [
        lambda s, c: f"{complex(c)} [{' '.join(f'{p}{k}' for k, p in s)}] +",
        lambda s, c: f"{c} {''.join(p for _, p in s)} {' '.join(str(k) for k, _ in s)}",
        lambda s, c: f"{c:+} {' '.join(f'{k} {p}' for k, p in s)}",
        lambda s, c: f"+ {c} * {' @ '.join(f'{p}({k})' for k, p in s)}",
    ]
    wanted = PauliSum(qubits, terms)
    for spell in spellings:
        assert read("\n".join(spell(*term) for term in terms.items()), None) == wanted
    assert read(json.dumps(values)) == wanted
    assert read("\n".join(f"{x[::-1]}\t{c}" for x, c in values.items()), "right") == wanted
    assert read("\n".join(f"{c}, {x}" for x, c in values.items())) == wanted


@pytest.mark.parametrize("text", ["XZI 1", '{"ZZI": 1, "IZZ": 1.001}', "1 XI\n1 IX\n1 ZI"])
def test_the_order_of_labels_is_never_guessed(text, read):
    with pytest.raises(InputError, match=r"--qubit-order left .* --qubit-order right"):
        read(text, None)


def test_no_order_is_needed_where_both_readings_agree(read):
    assert read("ZZI 1\nIZZ 0.5\nIZZ 0.5\nIXI 3", None) == read("1 Z0 Z1 + 1 Z1 Z2 + 3 X1")


def test_site_numbers_and_idle_qubits_are_kept(read):
    assert read("2 2\n1 XX 1 2") == read("1 1 X 2 X") == PauliSum(3, {((1, "X"), (2, "X")): 1})
    assert read("5 2\n1 XX 1 2").qubits == read("IXXII 1").qubits == 5
    assert read('{"n_qubits": 5.0, "X1": 1}').qubits == 5


@pytest.mark.parametrize(
    "line",
    [
        "0.5 [X0 Z1",
        "0.5 [Q1]",
        "0.5 XQI",
        "XQI 0.5",
        "ABC 0.5",
        "XZI",
        "XZI,",
        "XZI n/a",
        "XZI 0.5 0.1",
        "XZI 0.5 hopping",
        "XZI 1/2",
        "XZI,1.5-",
        "XZI,(1.5)",
        "XZI,about 0.5",
        "<b>XZI</b>,0.5",
        ",-",
        "- XZI: 0.5",
        "#N/A,XZI",
        "#NAME?",
        "term 1: 0.5 XZI",
        "J XZ 0 1",
        "J * X(0) @ Z(1)",
        "0.5 0 Q",
        "1 Q0",
        "J Z0 Z1 + g X0",
        "X_Z 0.5",
        "0.5 XZ 0",
        "0.5 XZ 0 -1",
        "0.5 0 X 1",
        "0.5 X0 Z1 -0.1",
        "0.5 X0.5",
        "X0 Z1,",
        "0.5 * (X(0) + Z(1))",
        "0.5 * (",
        "0.5 * X(0) @",
        "0.5 * X('a')",
        "0.5 1 0 3",
        "0,5 X",
        "0,5 [Z0]",
        "1 000.5 XZI",
        "__import__('os') [X0]",
    ],
)
def test_a_line_that_looks_like_a_term_is_never_skipped(line, read):
    other = "1 IIZ" if "I" in line or "ABC" in line else "1 Z2"
    for number, text in enumerate([f"{line}\n{other}", f"{other}\n{line}"], 1):
        with pytest.raises(InputError, match=rf"h\.dat, line {number}: "):
            read(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no terms found"),
        ("0,5 [Z0]", "decimals with a point"),
        ("1 [X0 Z0]", "names a qubit twice"),
        ("1 XZ\n1 XZI", "line 2: this label has length 3"),
        ("1 XZ 0 1\n1 XZ", "line 2: this term has no qubit numbers"),
        ("1 [X0] +\n0.3", "line 2: .* no Pauli string"),
        ("coefficient\n0.5\n0.3", "line 2: .* no Pauli string"),
        ('// A title\n{"XZ": 1}', "line 1: not valid JSON"),
        ("6 2\n1 XZ", "line 1: .* the labels have length 2"),
        ("1 [X0] -", "no term follows"),
        ("1 XX\nThe second Hamiltonian\n1 ZZ", "line 2: .* a comment starts with #"),
        ("(\n1 * X(0)", "never closed"),
        ("1 3\n1 XZX 0 1 2\n1 YY 1 2", "line 1: the header"),
        ("1 [0^ 1] +\n1 [1^ 0]", "ladder operators"),
        ("XZ nan", r"line 1: the term \[X0 Z1\] .* not finite"),
        ("1j XZ 0 1", "not Hermitian"),
        ('[["XZ", 1],\n["ZZ" 1]]', "line 2: not valid JSON"),
        ('[["XZ", 1], ["ZZ", true]]', "term 2: cannot read"),
        ('[["XZ", null]]', "term 1: cannot read"),
        ('[["XZ", [0, 1]]]', "term 1: cannot read"),
        ('[["XZ", NaN]]', "not finite"),
        ('[[{"0": "X", "0": "Z"}, 1]]', "names a qubit twice"),
        ('[[{"-1": "X"}, 1]]', "term 1: cannot read"),
        ('[{"label": "XZ", "coeff": 1, "phase": -1}]', "the key 'phase'"),
        ('{"paulis": ["XZ", "ZZ"], "coeffs": [1]}', "lengths 2 and 1"),
        ('{"num_qubits": 3, "paulis": ["XZ"], "coeffs": [1]}', "states 3 qubits"),
        ('{"terms": [["XZ", 1]], "fields": [["ZI", 1]]}', "'fields' seems to hold terms"),
        ('{"terms": []}', "no terms found"),
        ('{"name": "chain"}', "cannot read"),
        pytest.param("[" * 100_000, "nests too deep", id="nested"),
        ("PK\x03\x04", "unpack it"),
    ],
)
def test_malformed_files_name_the_cause(text, message, read):
    with pytest.raises(InputError, match=message):
        read(text)


def test_damaged_files_never_crash():
    random = np.random.default_rng(0)
    samples = [*TEXTS, '{"terms": [{"op": [{"qubit": 0, "op": "X"}], "coeff": {"re": 1}}]}']
    for _ in range(2000):
        text = list(samples[random.integers(len(samples))])
        for place in random.integers(len(text), size=2):
            text[place] = random.choice([*'IXJE019 \n.,+-*()[]{}"', "", ""])
        with contextlib.suppress(InputError):
            load_hamiltonian("".join(text) + "\n", qubit_order="left")
