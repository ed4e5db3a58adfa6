"""What all results share: a JSON report and, where there is a circuit, its exports."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields, is_dataclass
from typing import Any, ClassVar

from tncompile import __version__
from tncompile.export.program import Program
from tncompile.export.qasm_writer import to_qasm
from tncompile.files import FilePath, write_files
from tncompile.options import choice

REPORT_FORMAT = 1


def as_qiskit(program: Program, layout: Sequence[int]) -> Any:
    from qiskit import qasm2

    text = to_qasm(program, layout, "qasm2")
    return qasm2.loads(text, custom_instructions=qasm2.LEGACY_CUSTOM_INSTRUCTIONS)


class Report:
    """For a dataclass. The report holds its public fields, and the properties in `DERIVED`."""

    DERIVED: ClassVar[tuple[str, ...]] = ()

    def to_dict(self) -> dict[str, Any]:
        """The report."""
        names = [it.name for it in fields(self) if it.name[0] != "_"]  # type: ignore[arg-type]
        report: dict[str, Any] = {"report_format": REPORT_FORMAT, "version": __version__}
        for name in *names, *self.DERIVED:
            value: Any = getattr(self, name)
            report[name] = asdict(value) if is_dataclass(type(value)) else value
        return report

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2) + "\n"


class Exportable(Report):
    layout: tuple[int, ...]
    options: Mapping[str, Any]
    _program: Program

    def to_qasm(self, format: str | None = None) -> str:
        """OpenQASM, in the format that was asked for at first unless another is given."""
        return to_qasm(
            self._program, self.layout, choice("format", format or self.options["format"])
        )

    def to_qiskit(self) -> Any:
        """A `QuantumCircuit`."""
        return as_qiskit(self._program, self.layout)

    def write(self, output: FilePath | None = None, report: FilePath | None = None) -> None:
        """Replace the QASM file, the report or both, atomically."""
        texts = [(output, self.to_qasm), (report, self.to_json)]
        write_files({path: text() for path, text in texts if path is not None})
