"""A result in a file: JSON, with a format number and a checksum. docs/results.md has its keys."""

import hashlib
import json
import os
from dataclasses import fields
from typing import Any

from tncompile.errors import InputError
from tncompile.export.gates import GATES
from tncompile.export.program import Instruction, Program, Readout
from tncompile.files import FilePath, check_bytes, check_outputs, read_text, write_files
from tncompile.workflows.learning.fast_forward import FastForward
from tncompile.workflows.results.evidence import Findings, Settled
from tncompile.workflows.results.learned import Learned
from tncompile.workflows.results.record import Point, Record, Step
from tncompile.workflows.results.report import Exportable, Report
from tncompile.workflows.results.result import (
    BaselineFigures,
    FormulaFigures,
    Result,
    TrainingFigures,
    Verification,
)
from tncompile.workflows.series import Series

MARK, FORMAT = "tncompile_result", 1
KINDS = {it.__name__: it for it in (FastForward, Result, Verification, Learned, Series)}


def _checksum(content: object) -> str:
    """Of the values, whatever their spacing and the order of their keys."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _encoded(result: Report) -> dict[str, Any]:
    kind = next(name for name, it in KINDS.items() if isinstance(result, it))
    if isinstance(result, Series):
        return {"kind": kind, "times": result.times, "results": [*map(_encoded, result)]}
    content: dict[str, Any] = {
        "kind": kind,
        "report": result.to_dict(),
        "record": vars(result._record),
    }
    if isinstance(result, Exportable):
        content["circuit"] = {it.name: getattr(result._program, it.name) for it in fields(Program)}
    if isinstance(result, Verification):
        content["formulas"] = result._evidence.formulas
    return content


def save(result: Report, path: FilePath) -> None:
    check_outputs([path], inputs=[])
    content = _encoded(result)
    text = json.dumps({MARK: FORMAT, "sha256": _checksum(content), "content": content}) + "\n"
    check_bytes(len(text), f"cannot save {path}")
    write_files({path: text})


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value


def _program(stored: dict[str, Any]) -> Program:
    instructions = tuple(Instruction(*it) for it in _tuples(stored["instructions"]))
    for name, sites, _ in instructions:
        if name not in GATES or not all(0 <= it < stored["sites"] for it in sites):
            raise ValueError(f"no gate {name!r} on the sites {sites}")
    readout = stored["readout"] and Readout(*_tuples(stored["readout"]))
    return Program(stored["sites"], instructions, readout)


def _decoded(content: dict[str, Any]) -> Any:
    if (kind := KINDS[content["kind"]]) is Series:
        return Series(tuple(content["times"]), tuple(map(_decoded, content["results"])))
    report, record = (
        {name: _tuples(it) for name, it in content[part].items()} for part in ("report", "record")
    )
    found = {it.name: report[it.name] for it in fields(kind) if it.name in report}
    record["steps"] = tuple(Step(*it) for it in record["steps"])
    record["tried"] = tuple(Point(*it) for it in record["tried"])
    found["_record"] = Record(**record)
    if issubclass(kind, Exportable):
        found["_program"] = _program(content["circuit"])
    if issubclass(kind, Verification):
        findings = Findings(*(report[name] for name in Findings._fields))
        found["_evidence"] = Settled(findings, tuple(Point(*it) for it in content["formulas"]))
    if baseline := found.get("baseline"):
        formulas = {name: it and FormulaFigures(**it) for name, it in baseline.items()}
        found["baseline"] = BaselineFigures(**formulas)
    if training := found.get("training"):
        found["training"] = TrainingFigures(**training)
    return kind(**found)


def load(path: FilePath) -> Any:
    """The result that `save` wrote, of the same type. Any other file raises `InputError`."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"load takes the name of a file, not {type(path).__name__}")
    text = read_text(path)
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        what = "is damaged" if MARK in text[:200] else "is not a saved result"
        raise InputError(f"{path} {what}: it is not valid JSON ({error})") from None
    if not isinstance(document, dict) or MARK not in document:
        is_report = isinstance(document, dict) and "report_format" in document
        what = "a report, which holds no circuit" if is_report else "not a saved result"
        raise InputError(f"{path} is {what}; load reads what result.save writes")
    if type(format := document[MARK]) is int and format > FORMAT:
        raise InputError(
            f"{path} is in format {format}, and this version reads up to format {FORMAT}; "
            "upgrade tncompile"
        )
    if format != FORMAT or document.get("sha256") != _checksum(document.get("content")):
        raise InputError(f"{path} is damaged, or was edited: it does not match its checksum")
    try:
        return _decoded(document["content"])
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged: its content is not a result ({error})") from None
