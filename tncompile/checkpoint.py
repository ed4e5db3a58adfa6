"""A file that keeps a job's dear steps, so that a second run need not take them again.

The search is deterministic. A resumed job runs it from the start, and finds its targets, fits and
certificates on record. Each record is keyed by a digest of what it was computed from.
"""

import hashlib
import io
import sqlite3
import time
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from contextvars import ContextVar
from dataclasses import fields, is_dataclass
from typing import Any, SupportsBytes

import numpy as np

from tncompile.errors import InputError
from tncompile.files import FilePath

FORMAT, APPLICATION = 1, 0x746E6370  # SQLite's user_version and application_id
COMMIT_SECONDS = 2

Record = Mapping[str, Any]  # arrays and numbers, by name


def digest(item: Any) -> str:
    """A hash of the contents of arrays, dataclasses, sequences and plain values."""
    if isinstance(item, np.ndarray):
        content = f"{item.shape}".encode() + item.tobytes()
    elif is_dataclass(item):
        return digest([getattr(item, it.name) for it in fields(item) if it.init])
    elif isinstance(item, list | tuple):
        content = " ".join(map(digest, item)).encode()
    else:
        content = bytes(item) if isinstance(item, SupportsBytes) else str(item).encode()
    return hashlib.sha256(content).hexdigest()


def claim(
    database: sqlite3.Connection, application: int, version: int, setup: Sequence[str]
) -> tuple[int, int]:
    """Lock a database until it is closed or the process dies, and set it up if it is empty.

    Returns the application and the format version that it then has. The caller commits.
    """
    run = database.execute
    run("PRAGMA locking_mode = EXCLUSIVE")
    run("BEGIN EXCLUSIVE")
    if not run("SELECT * FROM sqlite_master").fetchall():
        run(f"PRAGMA application_id = {application}")
        run(f"PRAGMA user_version = {version}")
        for statement in setup:
            run(statement)
    return run("PRAGMA application_id").fetchone()[0], run("PRAGMA user_version").fetchone()[0]


class _Journal:
    def __init__(self, path: FilePath, database: sqlite3.Connection) -> None:
        self.path, self.database, self.committed = path, database, time.monotonic()

    def open(self, job: str) -> None:
        setup = (
            "CREATE TABLE records (key TEXT PRIMARY KEY, arrays BLOB)",
            "CREATE TABLE job (digest TEXT)",
            f"INSERT INTO job VALUES ('{job}')",  # a digest has only hexadecimal digits
        )
        application, version = claim(self.database, APPLICATION, FORMAT, setup)
        run = self.database.execute
        if application != APPLICATION:
            raise InputError(f"{self.path} is not a checkpoint; name another file")
        if version != FORMAT:
            raise InputError(f"{self.path} has format {version}, and this release reads {FORMAT}")
        if run("PRAGMA integrity_check").fetchall() != [("ok",)]:
            raise self.damaged()
        if run("SELECT digest FROM job").fetchall() != [(job,)]:
            raise InputError(
                f"the checkpoint {self.path} belongs to another job: the target or an option "
                "differs; name another file, or delete it"
            )
        self.database.commit()

    def damaged(self) -> InputError:
        return InputError(
            f"the checkpoint {self.path} is damaged, or is none; name another file, or delete it"
        )


_current: ContextVar[_Journal | None] = ContextVar("checkpoint", default=None)


@contextmanager
def checkpointed(path: FilePath | None, job: Callable[[], object]) -> Iterator[None]:
    """Keep the records of the job that this identifies in a file, if one is named."""
    if path is None:
        yield
        return
    journal = None
    try:
        with closing(sqlite3.connect(path, timeout=0)) as database:
            (journal := _Journal(path, database)).open(digest(job()))
            with _current.set(journal):
                try:
                    yield
                finally:
                    database.commit()
    except sqlite3.OperationalError as error:
        cause = "another run is using it" if "locked" in str(error) else error
        raise InputError(f"cannot use the checkpoint {path}: {cause}") from None
    except sqlite3.DatabaseError:
        assert journal
        raise journal.damaged() from None


def key_for(*sources: object) -> str | None:
    """The key of what is computed from these, or None if the job keeps no checkpoint."""
    return digest(sources) if _current.get() else None


def recall(key: str | None) -> Record | None:
    if not (key and (journal := _current.get())):
        return None
    for (stored,) in journal.database.execute("SELECT arrays FROM records WHERE key = ?", [key]):
        try:
            with np.load(io.BytesIO(stored), allow_pickle=False) as arrays:
                return {name: arrays[name][()] for name in arrays}
        except zipfile.BadZipFile, ValueError, EOFError, OSError, TypeError:
            raise journal.damaged() from None
    return None


def record(key: str | None, arrays: Record, at_once: bool = False) -> None:
    if not (key and (journal := _current.get())):
        return
    np.savez(buffer := io.BytesIO(), **arrays)
    if buffer.tell() < journal.database.getlimit(sqlite3.SQLITE_LIMIT_LENGTH) - 1000:
        journal.database.execute("REPLACE INTO records VALUES (?, ?)", [key, buffer.getbuffer()])
    if at_once or time.monotonic() > journal.committed + COMMIT_SECONDS:
        journal.database.commit()
        journal.committed = time.monotonic()
