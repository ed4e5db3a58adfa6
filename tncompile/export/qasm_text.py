"""From OpenQASM 2 or 3 text to a Qiskit circuit."""

import re
from contextlib import suppress
from typing import Any

from tncompile.errors import InputError, TooLargeError
from tncompile.hamiltonians.pauli_sum import check_size

MAX_GATES = 2_000_000
MAX_NESTING = 100  # gates defined by gates
COMMENT = re.compile(r"//.*|/\*(?s:.*?)\*/")
REGISTER = re.compile(r"\b(?:[qc]reg\s+\w+|qubit|bit)\s*\[\s*(\d{1,30})\s*\]|\$(\d{1,30})")
DEFINITION = re.compile(r"\bgate\s+(\w+)[^{}]*\{([^{}]*)\}")
# The statements of a plain OpenQASM 3 file, and how version 2 writes them.
RESPELLINGS = (
    (r"OPENQASM\s+3(\.\d+)?", "OPENQASM 2.0"),
    (r"[\"']stdgates\.inc[\"']", '"qelib1.inc"'),
    (r"\bqubit\s*(\[\s*\d+\s*\])\s*(\w+)", r"qreg \2\1"),
    (r"\bbit\s*(\[\s*\d+\s*\])\s*(\w+)", r"creg \2\1"),
    (r"\b(\w+(?:\[\d+\])?)\s*=\s*measure\s+([^;]+);", r"measure \2 -> \1;"),
    (r"\$(\d+)", r"physical[\1]"),
    ("π", "pi"),
    (r"\b_", "underscored_"),
)
# Powers and the division of whole numbers mean other things in the two versions.
VERSION_BOUND = re.compile(r"\^|(\)|(?<![\w.])\d+)\s*/\s*(\(|-|\d+(?![\w.]))")


def _check_limits(text: str, source: str) -> None:
    """Refuse, before a parser tries to build it, a circuit that a short text blows up to."""
    sizes = [int(size or index) for size, index in REGISTER.findall(text)]
    check_size(max(sizes, default=0), f"{source}: ")
    lengths: dict[str, int] = {}
    depths: dict[str, int] = {}

    def length(body: str) -> int:
        return sum(lengths.get(name, 1) for name in re.findall(r"(?:^|[;@])\s*(\w+)", body))

    for name, body in DEFINITION.findall(text):
        lengths[name] = length(body)
        depths[name] = 1 + max((depths.get(it, 0) for it in re.findall(r"\w+", body)), default=0)
        if depths[name] > MAX_NESTING:
            raise TooLargeError(f"{source}: gates are nested past the limit of {MAX_NESTING} deep")
    if length(DEFINITION.sub(";", text)) > MAX_GATES:
        raise TooLargeError(f"{source}: the circuit is past the limit of {MAX_GATES:,} gates")


def _load_version_2(text: str, code: str) -> Any:
    """Files often use sx or rzz without defining them. A file's own definition comes first."""
    from qiskit import qasm2

    defined = set(re.findall(r"\b(?:gate|opaque)\s+(\w+)", code))
    usual = [gate for gate in qasm2.LEGACY_CUSTOM_INSTRUCTIONS if gate.name not in defined]
    return qasm2.loads(text, include_path=(), custom_instructions=usual)


def _load_version_3(text: str, code: str) -> Any:
    """The parser for version 2 is far faster, so it gets the files that it can read."""
    from qiskit import qasm2, qasm3

    if not VERSION_BOUND.search(code):
        if physical := re.findall(r"\$(\d+)", code):
            register = f"qreg physical[{max(map(int, physical)) + 1}];"
            code = re.sub(r"include[^;]*;", rf"\g<0>{register}", code, count=1)
        for pattern, spelling in RESPELLINGS:
            code = re.sub(pattern, spelling, code)
        with suppress(qasm2.QASM2ParseError):
            return _load_version_2(code, code)
    return qasm3.loads(text)


def parse_qasm(text: str, source: str) -> Any:
    code = COMMENT.sub(" ", text)
    _check_limits(code, source)
    is_3 = re.match(r"\s*OPENQASM\s+3", code) or re.search(r"stdgates\.inc|\bqubit\s*\[", code)
    try:
        return (_load_version_3 if is_3 else _load_version_2)(text, code)
    except Exception as error:  # the OpenQASM 3 parser has no one exception type
        message = str(getattr(error, "message", error)) or "a syntax error"
        where = re.sub(r"^(?:<input>:|L)?(\d+)[,:]C?\d+:\s*", r", line \1: ", message)
        raise InputError(f"{source}{where if where != message else ': ' + message}"[:400]) from None
