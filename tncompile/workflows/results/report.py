"""What all results share: reports, plots, saving and, where there is a circuit, its exports."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, fields, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from tncompile.export import libraries
from tncompile.export.program import Program
from tncompile.export.qasm_writer import to_qasm
from tncompile.files import FilePath, write_files
from tncompile.options import choice
from tncompile.workflows.results.record import Record

if TYPE_CHECKING:
    from matplotlib.figure import Figure

REPORT_FORMAT = 1


class Report:
    """For a dataclass. The report holds its public fields, and the properties in `DERIVED`.

    Plots and files are imported when they are first used: most jobs need neither.
    """

    DERIVED: ClassVar[tuple[str, ...]] = ()
    _record: Record

    def to_dict(self) -> dict[str, Any]:
        """The report."""
        names = [it.name for it in fields(self) if it.name[0] != "_"]  # type: ignore[arg-type]
        report: dict[str, Any] = {"report_format": REPORT_FORMAT, "version": self._record.version}
        for name in *names, *self.DERIVED:
            value: Any = getattr(self, name)
            report[name] = asdict(value) if is_dataclass(type(value)) else value
        return report

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2) + "\n"

    def to_html(self) -> str:
        """One self-contained page, with the figures, the plots and the command."""
        from tncompile.workflows.page.document import page

        return page(self)

    def _repr_html_(self) -> str:
        from tncompile.workflows.page.document import article

        return article(self)

    def report_for(self, path: FilePath) -> str:
        """The page if the file's name asks for one, and otherwise the JSON."""
        return self.to_html() if Path(path).suffix.lower() in (".html", ".htm") else self.to_json()

    def plot(self, name: str | None = None) -> Figure:
        """One of the page's plots, by default its first. docs/results.md has their names."""
        from tncompile.workflows.page.plots import plot

        return plot(self, name)

    def save(self, path: FilePath) -> None:
        """Replace a file, atomically, with one that `tncompile.load` opens as this result."""
        from tncompile.workflows.results.saved import save

        save(self, path)


class Exportable(Report):
    """Other libraries' circuits carry the global phase, so that their unitary is close to U."""

    layout: tuple[int, ...]
    options: Mapping[str, Any]
    _program: Program

    @property
    def _phase(self) -> float:
        return 0.0

    def to_qasm(self, format: str | None = None) -> str:
        """OpenQASM, in the format that was asked for at first unless another is given."""
        return to_qasm(
            self._program, self.layout, choice("format", format or self.options["format"])
        )

    def to_qiskit(self) -> Any:
        """A `QuantumCircuit`."""
        return libraries.as_qiskit(self._program, self.layout, self._phase)

    def to_cirq(self) -> Any:
        """A `cirq.Circuit`, in which qubit k is `LineQubit(k)`."""
        return libraries.as_cirq(self._program, self.layout, self._phase)

    def to_pytket(self) -> Any:
        """A `pytket.Circuit`."""
        return libraries.as_pytket(self._program, self.layout, self._phase)

    def to_pennylane(self) -> Callable[..., Any]:
        """A quantum function `circuit(wires=None, measure=True)`, to call in a QNode."""
        return libraries.as_pennylane(self._program, self.layout, self._phase)

    def to_quimb(self) -> Any:
        """A `quimb.tensor.Circuit`, without measurements."""
        return libraries.as_quimb(self._program, self.layout, self._phase)

    def write(self, output: FilePath | None = None, report: FilePath | None = None) -> None:
        """Replace the QASM file, the report or both, atomically."""
        texts = {} if output is None else {output: self.to_qasm()}
        write_files(texts if report is None else texts | {report: self.report_for(report)})
