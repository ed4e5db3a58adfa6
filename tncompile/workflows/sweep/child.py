"""The process that compiles one point. It takes the folder that `task` has laid out for it."""

import json
import os
import sys
import threading
from pathlib import Path
from typing import Any

import psutil

from tncompile.errors import InputError
from tncompile.tensors.address_space import load_libraries
from tncompile.workflows.compile import compile
from tncompile.workflows.results.result import Result


def _end_with_parent() -> None:
    os.read(0, 1)  # the parent holds the pipe open, and never writes to it
    os._exit(1)


def _limit_memory(share: float) -> None:
    """Jobs size themselves by the address space that is left to them."""
    if sys.platform == "linux":
        load_libraries()
        process = psutil.Process()
        soft, hard = process.rlimit(psutil.RLIMIT_AS)
        limit = process.memory_info().vms + int(share)
        process.rlimit(psutil.RLIMIT_AS, (min(limit, soft) if soft > 0 else limit, hard))


def _answer(arguments: dict[str, Any], names: dict[str, str]) -> dict[str, str]:
    """`names` holds the user's name for each argument that is a copy of a file."""
    try:
        result = compile(**arguments)
        assert isinstance(result, Result)
        report = result.to_dict()
        for name, typed in names.items():
            for part in (report, report["options"]):
                if name in part:
                    part[name] = typed
        return {"qasm": result.to_qasm(), "report": json.dumps(report, indent=2) + "\n"}
    except InputError as error:
        message = str(error)
    except MemoryError:
        message = "out of memory; use fewer workers, shorten the time or allow a larger error"
    except Exception as error:
        message = f"{type(error).__name__}: {error}"
    for name, typed in names.items():
        message = message.replace(arguments[name], typed)
    return {"message": message}


def main(folder: str) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    os.chdir(folder)
    order = json.loads(Path("order.json").read_bytes())
    if order["arguments"]["device"] == "cpu":  # CUDA reserves far more than it uses
        _limit_memory(order["memory"])
    Path("answer.json").write_text(json.dumps(_answer(order["arguments"], order["names"])))


if __name__ == "__main__":
    main(sys.argv[1])
