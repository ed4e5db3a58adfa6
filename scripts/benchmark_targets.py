"""The benchmark's sections on public files, on rings, and on reading."""

import argparse
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from processes import TNCOMPILE, Row, compiled, taken, timed

import tncompile
from tncompile.hamiltonians.load import load_hamiltonian

# layers: the spectral-norm error stored in qc-tum/rqcopt
RINGS = {
    ("ising:n=6,h=0,periodic=true", 1): {5: 2.00e-3, 7: 1.39e-5, 9: 3.82e-6},
    ("heisenberg:n=6,periodic=true", 0.25): {7: 5.78e-3, 11: 3.95e-4, 15: 6.55e-5},
}
# file: options. Each time is about the shortest at which the best formula takes three steps.
INPUTS = {
    "hamlib_tfim_ring_26.json": "--time 0.3",
    "hamlib_fermi_hubbard_chain_90_jw.json": "--time 0.6",
    "hamlib_bose_hubbard_chain_12_unary.json": "--time 0.11 --qubit-order right",
    "qedc_bose_hubbard_chain_7_sparse.json": "--time 0.3",
    "qulacs_h2_openfermion.txt": "--time 7",
    "genesis_lih_jw_12.txt": "--time 3 --qubit-order right",
    "stabilizer_gs_chain_4.txt": "--time 1.5",
    "bqskit_heisenberg_16.qasm": "--error 1e-3",
}


def rings(settings: argparse.Namespace) -> Iterator[Row]:
    """The distance is taken from the exported circuit as Qiskit loads it."""
    from qiskit.quantum_info import Operator, SparsePauliOp
    from scipy.linalg import expm

    for (model, time), rows in RINGS.items():
        terms = load_hamiltonian(model).terms.items()
        listed = [("".join(a for _, a in it), [q for q, _ in it], value) for it, value in terms]
        target = expm(-1j * time * SparsePauliOp.from_sparse_list(listed, 6).to_matrix())
        for layers, published in rows.items():
            row = {
                "Target": f"{model} --time {time}",
                "Layers": str(layers),
                "Published": f"{published:.2e}",
            }
            for name, worst_case in ("Default", False), ("With --worst-case", True):
                result = tncompile.compile(
                    model, time, depth=layers, gate="su4", worst_case=worst_case
                )
                distance = np.linalg.norm(Operator(result.to_qiskit()).data - target, 2)
                row[name] = f"{distance:.2e}"
            yield row | {
                "Published / ours": f"{published / distance:.2f}",
                "Seconds": f"{result.seconds:.0f}",
            }


def inputs(settings: argparse.Namespace) -> Iterator[Row]:
    for name, options in INPUTS.items():
        if not (path := settings.inputs / name).exists():
            continue
        report, run = compiled(f"{path} --error 1e-2 {options}")
        formula = report["baseline"] and report["baseline"]["equal_error"]
        depth = formula["two_qubit_depth"] if formula else report["input_depth"]
        figures = taken(run, settings)
        del figures["Prototype runs"]
        yield {
            "File": name,
            "Qubits": str(report["qubits"]),
            "t": f"{report['options']['time']:g}" if formula else "",
            "Depth": str(report["two_qubit_depth"]),
            "Error": f"{report['error']:.1e} ({report['error_kind']})",
            "Baseline": f"{formula['scheme']} × {formula['steps']}" if formula else "the input",
            "Its depth": str(depth),
            "Depth ratio": f"{depth / report['two_qubit_depth']:.2f}",
        } | figures


def reading(settings: argparse.Namespace) -> Iterator[Row]:
    """`inspect` on random terms of weight 4 on 1000 qubits."""
    random = np.random.default_rng(0)
    for count in 10**5, 10**6:
        qubits = (random.integers(250, size=(count, 4)) + 250 * np.arange(4)).tolist()
        letters = random.choice(list("XYZ"), (count, 4)).tolist()
        labels = [
            " ".join(map("{}{}".format, *it, strict=True))
            for it in zip(letters, qubits, strict=True)
        ]
        terms = dict(zip(labels, random.normal(size=count).tolist(), strict=True))
        texts = {
            "OpenFermion text": " +\n".join(f"{value} [{it}]" for it, value in terms.items()),
            "JSON": json.dumps(terms),
        }
        for name, text in texts.items():
            with tempfile.TemporaryDirectory() as folder:
                (path := Path(folder, "terms")).write_text(text)
                figures = taken(timed([*TNCOMPILE, "inspect", path]), settings)
            del figures["MiB"]
            yield {"Format": name, "Terms": f"{count:,}"} | figures
