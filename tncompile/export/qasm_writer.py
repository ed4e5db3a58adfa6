"""OpenQASM 2 and 3 that strict loaders accept."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from tncompile.export.gates import GATES
from tncompile.export.program import Program, Readout

HEADERS = {
    "qasm2": ('OPENQASM 2.0;\ninclude "qelib1.inc";', "qreg q[{}];"),
    "qasm3": ('OPENQASM 3.0;\ninclude "stdgates.inc";', "qubit[{}] q;"),
}
READOUT = {
    "qasm2": ("creg {name}[{size}];", "measure q[{qubit}] -> {name}[{bit}];"),
    "qasm3": ("bit[{size}] {name};", "{name}[{bit}] = measure q[{qubit}];"),
}
# The keywords and the standard gates of both versions.
RESERVED = """
angle array barrier bit bool box break cal case complex const continue cos creg ctrl def defcal
default delay duration else end euler exp extern false float for gate gphase if im in include input
int inv let ln measure mutable negctrl opaque output pi pow pragma qreg qubit readonly reset return
sin sqrt stretch switch tan tau true uint void while c3x c3sqrtx c4x ccx ch cp cphase crx cry crz
cswap csx cu cu1 cu3 cx cy cz h id p phase rc3x rccx rx rxx ry rz rzz s sdg su4 swap sx sxdg t tdg
u u0 u1 u2 u3 x y z
"""


def _number(angle: float) -> str:
    """Never in the form 1e-05, which strict OpenQASM 2 rejects."""
    return np.format_float_positional(angle, trim="0")


def register_names(readout: Readout) -> list[str]:
    """A register keeps its name, unless a loader would refuse that."""
    taken, names = {"q", *RESERVED.split()}, []
    for name, _ in readout.registers:
        name = (
            name
            if re.fullmatch(r"[a-z]\w*", name, re.ASCII)
            else "c_" + re.sub(r"\W", "_", name, flags=re.ASCII)
        )
        while name in taken:
            name += "_"
        taken.add(name)
        names.append(name)
    return names


def _readout(readout: Readout, format: str) -> Iterator[str]:
    (declaration, measurement), names = READOUT[format], register_names(readout)
    for name, (_, size) in zip(names, readout.registers, strict=True):
        yield declaration.format(name=name, size=size)
    for qubit, register, bit in readout.measurements:
        yield measurement.format(qubit=qubit, name=names[register], bit=bit)


def to_qasm(program: Program, layout: Sequence[int], format: str) -> str:
    """The program with site k on qubit `layout[k]`."""
    opening, register = HEADERS[format]
    names = {name for name, _, _ in program.instructions} - ({"sx"} if format == "qasm3" else set())
    lines = [opening, *filter(None, (GATES[name].definition for name in sorted(names)))]
    lines.append(register.format(len(layout)))
    for name, sites, angles in program.instructions:
        arguments = f"({','.join(map(_number, angles))})" if angles else ""
        lines.append(f"{name}{arguments} {','.join(f'q[{layout[site]}]' for site in sites)};")
    lines += _readout(program.readout or Readout(), format)
    return "\n".join(lines) + "\n"
