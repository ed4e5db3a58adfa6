"""The command line: arguments in, one call, text out."""

import atexit
import gc
import sys
from collections.abc import Sequence
from contextlib import redirect_stderr
from typing import Any, TextIO, cast

import tncompile
from tncompile.cli.arguments import make_parser
from tncompile.cli.streams import Log, job_bar, sweep_bar, write_out
from tncompile.errors import InputError
from tncompile.options import DEFAULT_ERROR
from tncompile.tensors.address_space import make_room


def _sweep(quiet: bool = False, **arguments: Any) -> int:
    with sweep_bar(quiet) as show:
        result = tncompile.sweep(**arguments, progress=show)
    if not quiet:
        print(result.summary(), file=sys.stderr)
    for line in result.shortfalls():
        print(f"tncompile: {line}", file=sys.stderr)
    return 0 if result.met else 1


def _run(command: str, arguments: dict[str, Any]) -> int:
    from tncompile.workflows.results.summary import shortfall, summarise, summarise_inspection

    if command == "inspect":
        write_out(summarise_inspection(tncompile.inspect(**arguments)) + "\n")
        return 0
    quiet = arguments.get("quiet", False)
    if "times" in arguments and "output" not in arguments:
        raise InputError("--times writes a file for each time, so give a folder with -o")
    with job_bar(
        arguments.get("error", None if "depth" in arguments else DEFAULT_ERROR), quiet
    ) as progress:
        result = getattr(tncompile, command.replace("-", "_"))(**arguments, progress=progress)
    if command != "verify" and "output" not in arguments:
        write_out(result.to_qasm())
    if not quiet:
        print(summarise(result), file=sys.stderr)
    if not result.met:
        print(f"tncompile: {shortfall(result)}", file=sys.stderr)
    return 0 if result.met else 1


def main(argv: Sequence[str] | None = None) -> int:
    atexit.register(gc.freeze)  # or the libraries' objects are searched for cycles on the way out
    arguments = vars(make_parser().parse_args(argv))
    with redirect_stderr(cast(TextIO, Log(sys.stderr))):
        return _status(arguments.pop("command"), arguments)


def _status(command: str, arguments: dict[str, Any]) -> int:
    try:
        make_room()
        return _sweep(**arguments) if command == "sweep" else _run(command, arguments)
    except InputError as error:
        message = str(error)
    except MemoryError:
        message = "out of memory; shorten the time, lower the depth or allow a larger error"
    except OSError as error:
        message = str(error)
    except KeyboardInterrupt:
        state = "run it again to resume" if command == "sweep" else "nothing was written"
        print(f"tncompile: interrupted; {state}", file=sys.stderr)
        return 130
    print(f"tncompile: {message}", file=sys.stderr)
    return 2
