"""Standard output, standard error, and the progress bars there."""

import math
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TextIO

import tncompile
from tncompile.errors import InputError


def _discard(stream: TextIO) -> None:
    """Send the rest nowhere. Otherwise Python tries again as it exits, and changes the status."""
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


class Log:
    """A stream whose failure, as on a full disk, does not fail the job."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> None:
        try:
            print(text, end="", file=self._stream, flush=True)
        except OSError:
            _discard(self._stream)


def write_out(text: str) -> None:
    try:
        print(text, end="", flush=True)
    except OSError as error:
        _discard(sys.stdout)
        raise InputError(f"cannot write to standard output: {error.strerror}") from None


def _bar(text: str, quiet: bool, total: int | None = None) -> Any:
    from tqdm import tqdm

    tqdm.set_lock(threading.RLock())  # its own lock starts a helper process
    return tqdm(
        total=total,
        bar_format="{elapsed} |{bar:16}| " + text,
        mininterval=0.1 if sys.stderr.isatty() else 10,
        miniters=0,
        leave=False,
        delay=0.01,
        disable=quiet,
    )


@contextmanager
def job_bar(goal: float | None, quiet: bool) -> Iterator[Callable[[tncompile.Progress], None]]:
    """A bar that fills as the error falls toward the goal, on a logarithmic scale."""
    with _bar("{desc}", quiet, total=1) as bar:

        def show(progress: tncompile.Progress) -> None:
            parts, filled = [progress.stage], bar.n
            if progress.depth is not None:
                parts.append(f"depth {progress.depth}")
            if progress.error is not None:
                parts.append(f"error {progress.error:.2e}")
                filled = min(math.log(max(progress.error, 1e-16)) / math.log(goal or 1e-12), 1)
            bar.set_description_str(", ".join(parts), refresh=False)
            bar.update(filled - bar.n)

        yield show


@contextmanager
def sweep_bar(quiet: bool) -> Iterator[Callable[[tncompile.SweepProgress], None]]:
    with _bar("{n}/{total} points{desc}", quiet) as bar:

        def show(progress: tncompile.SweepProgress) -> None:
            if progress.note:
                bar.write(f"tncompile: {progress.note}", file=sys.stderr)
            bar.total = progress.points
            bar.set_description_str(", waiting for a worker" * (progress.workers == 0), False)
            bar.update(progress.finished - bar.n)

        yield show
