"""A 50-qubit quench, from a Hamiltonian file to QASM in the gates of an IBM device."""

from pathlib import Path

import tncompile

HAMILTONIAN = Path(__file__).with_name("chain.txt")
TIME, ERROR = 1.0, 1e-3


def main(output: Path = Path("quench.qasm")) -> tncompile.Result:
    result = tncompile.compile(
        HAMILTONIAN, TIME, error=ERROR, basis="ibm", gate="rzz", output=output
    )
    formula = result.baseline.equal_error
    print(f"{output}: {result.qubits} qubits, error {result.error:.1e} ({result.error_kind})")
    print(f"RZZ depth {result.two_qubit_depth}; the best formula needs {formula.two_qubit_depth}")
    return result


if __name__ == "__main__":
    main()
