"""A sweep's output folder. A ledger of digests tells the sweep's own files from any other."""

import hashlib
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path

from tncompile.checkpoint import claim
from tncompile.errors import InputError
from tncompile.files import make_folder, read_opening, write_files

FORMAT, APPLICATION = 1, 0x746E7377  # SQLite's user_version and application_id
LEDGER, TABLE = "ledger.sqlite", "results.csv"


def point_files(name: str) -> tuple[str, str]:
    """The circuit and the report, relative to the folder."""
    return f"{name}.qasm", f"{name}.json"


class Folder:
    """Files are entered in the ledger before they are written, so a kill leaves none unknown."""

    def __init__(self, path: Path, ledger: sqlite3.Connection, note: Callable[[str], None]) -> None:
        self.path, self._ledger, self._note = path, ledger, note

    def _digests(self, name: str) -> list[str]:
        return [it for (it,) in self._ledger.execute("SELECT sha FROM files WHERE name=?", [name])]

    def _own(self, name: str) -> bytes | None:
        """The file, if it is as the sweep wrote it. Any other is moved out of the way."""
        if not os.path.lexists(path := self.path / name):
            return None
        if path.is_file():
            content = read_opening(path, path.stat().st_size)
            if hashlib.sha256(content).hexdigest() in self._digests(name):
                return content
        spare = (path.with_name(f"{name}.{number}.bak") for number in count(1))
        aside = path.rename(next(it for it in spare if not os.path.lexists(it)))
        cause = "is damaged or was edited" if self._digests(name) else "is not this sweep's"
        self._note(f"{path} {cause}; it is kept as {aside.name}, and made anew")
        return None

    def write(self, texts: Mapping[str, str]) -> None:
        for name in texts:
            self._own(name)
        entries = [(name, hashlib.sha256(it.encode()).hexdigest()) for name, it in texts.items()]
        with self._ledger:
            self._ledger.executemany("REPLACE INTO files VALUES (?, ?)", entries)
        write_files({self.path / name: text for name, text in texts.items()})
        with self._ledger:
            self._ledger.executemany("DELETE FROM files WHERE name=? AND sha!=?", entries)

    def report(self, point: str) -> bytes | None:
        """The report of a point that is finished, with both of its files intact."""
        for name in point_files(point):
            if self._digests(name) and not os.path.lexists(self.path / name):
                self._note(f"{self.path / name} is missing, and is made anew")
        circuit, report = map(self._own, point_files(point))
        return circuit and report

    def others(self, points: Iterable[str]) -> int:
        """The number of finished points beside these."""
        own = {point_files(it)[0] for it in points}
        names = self._ledger.execute("SELECT DISTINCT name FROM files WHERE name LIKE '%.qasm'")
        return sum(it not in own and os.path.exists(self.path / it) for (it,) in names)

    def checkpoint(self, point: str) -> Path:
        return (self.path / f"{point}.checkpoint").absolute()

    def drop_checkpoint(self, point: str) -> None:
        for ending in ("", "-journal"):
            with suppress(FileNotFoundError):
                os.remove(f"{self.checkpoint(point)}{ending}")


def _claim(ledger: sqlite3.Connection, path: Path) -> None:
    table = "CREATE TABLE files (name TEXT, sha TEXT, PRIMARY KEY (name, sha))"
    application, version = claim(ledger, APPLICATION, FORMAT, [table])
    if application != APPLICATION:
        raise InputError(f"{path} is not a sweep's ledger; name another folder")
    if version != FORMAT:
        raise InputError(
            f"{path} has format {version}, and this release reads {FORMAT}; name another folder"
        )
    if ledger.execute("PRAGMA integrity_check").fetchall() != [("ok",)]:
        raise sqlite3.DatabaseError
    ledger.commit()


@contextmanager
def opened_folder(path: Path, note: Callable[[str], None]) -> Iterator[Folder]:
    """The folder, for this sweep alone."""
    make_folder(path)
    try:
        with closing(sqlite3.connect(path / LEDGER, timeout=1)) as ledger:
            _claim(ledger, path / LEDGER)
            yield Folder(path, ledger, note)
    except sqlite3.OperationalError as error:
        cause = "another sweep is using it" if "locked" in str(error) else error
        raise InputError(f"cannot use the folder {path}: {cause}") from None
    except sqlite3.DatabaseError:
        raise InputError(
            f"{path / LEDGER} is damaged; name another folder, or delete it to redo every point"
        ) from None
    except OSError as error:
        raise InputError(f"cannot write in {path}: {error}") from None
