"""OpenQASM 2 and 3 that strict loaders accept."""

from collections.abc import Sequence

import numpy as np

from tncompile.export.gates import GATES
from tncompile.export.program import Program

HEADERS = {
    "qasm2": ('OPENQASM 2.0;\ninclude "qelib1.inc";', "qreg q[{}];"),
    "qasm3": ('OPENQASM 3.0;\ninclude "stdgates.inc";', "qubit[{}] q;"),
}


def _number(angle: float) -> str:
    """Never in the form 1e-05, which strict OpenQASM 2 rejects."""
    return np.format_float_positional(angle, trim="0")


def to_qasm(program: Program, layout: Sequence[int], format: str) -> str:
    """The program with site k on qubit `layout[k]`."""
    opening, register = HEADERS[format]
    names = {name for name, _, _ in program.instructions} - ({"sx"} if format == "qasm3" else set())
    lines = [opening, *filter(None, (GATES[name].definition for name in sorted(names)))]
    lines.append(register.format(len(layout)))
    for name, sites, angles in program.instructions:
        arguments = f"({','.join(map(_number, angles))})" if angles else ""
        lines.append(f"{name}{arguments} {','.join(f'q[{layout[site]}]' for site in sites)};")
    return "\n".join(lines) + "\n"
