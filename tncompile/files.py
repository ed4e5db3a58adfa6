"""Reading inputs, and replacing outputs atomically."""

import hashlib
import os
import secrets
import shutil
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tncompile.errors import InputError, TooLargeError

FilePath = str | os.PathLike[str]
MAX_BYTES = 256 * 2**20
LOCK_SECONDS, POLL_SECONDS = 10, 0.02


@contextmanager
def _reading(path: FilePath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read {os.fspath(path)[:200]}: {error.strerror}") from None
    except ValueError:
        raise InputError(f"cannot read {path}: it is not UTF-8 text; save it as UTF-8") from None


def read_opening(path: FilePath, size: int) -> bytes:
    """A file's first bytes, which show its format."""
    with _reading(path), open(path, "rb") as file:
        return file.read(size)


def check_bytes(size: int, source: object) -> None:
    if size > MAX_BYTES:
        raise TooLargeError(f"{source}: its size is past the limit of {MAX_BYTES // 2**20} MiB")


def read_text(path: FilePath) -> str:
    with _reading(path):
        size = os.path.getsize(path) if os.path.isfile(path) else None  # a pipe has none
    check_bytes(size or 0, path)
    with _reading(path), open(path, encoding="utf-8-sig") as file:
        text = file.read(MAX_BYTES + 1 if size is None else -1)
    check_bytes(len(text), path)
    return text


@contextmanager
def _writing(path: FilePath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def _is_stream(path: FilePath) -> bool:
    """Whether this is a pipe or a device, which is written to and never replaced."""
    return Path(path).is_char_device() or Path(path).is_fifo()


def _lock(folder: Path, stack: ExitStack) -> bool:
    """Keep other runs from writing in the folder until the stack closes, if that can be done."""
    if sys.platform == "win32":
        return False
    import fcntl

    deadline = time.monotonic() + LOCK_SECONDS
    with suppress(OSError):
        stack.callback(os.close, handle := os.open(folder, os.O_RDONLY))
        while time.monotonic() < deadline:
            with suppress(BlockingIOError):
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return True
            time.sleep(POLL_SECONDS)
    return False


def _draft_beside(place: Path, locked: bool) -> Path:
    """Under the lock its name is fixed, so that it replaces the draft that a killed run left."""
    owned = os.fsencode(f"{os.getuid()} {place.name}") if locked else secrets.token_bytes()
    return place.with_name(f".tncompile-{hashlib.sha256(owned).hexdigest()[:16]}")


def make_folder(path: FilePath) -> None:
    try:
        os.makedirs(path, exist_ok=True)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot make the folder {path}: {error.args[-1]}") from None


@contextmanager
def tentative_folder(path: FilePath | None) -> Iterator[None]:
    """Make the folder, and take back what is new and still empty if the job fails."""
    levels = [] if path is None else [Path(path), *Path(path).parents]
    new = [it for it in levels if not os.path.lexists(it)]
    try:
        if path is not None:
            make_folder(path)
        yield
    except BaseException:
        for level in new:
            with suppress(OSError, ValueError):
                level.rmdir()
        raise


def check_outputs(outputs: Iterable[FilePath | None], inputs: Iterable[object]) -> None:
    """Refuse outputs that cannot be written, or that would replace an input or each other."""
    taken = {os.path.realpath(item) for item in inputs if isinstance(item, str | os.PathLike)}
    for path in outputs:
        if path is None:
            continue
        with _writing(path):
            if _is_stream(path):
                continue
            if os.path.realpath(path) in taken:
                raise InputError(f"cannot write {path}: the job also uses it as another file")
            taken.add(os.path.realpath(path))
            if Path(path).is_dir() or os.fspath(path).endswith(os.sep):
                raise InputError(f"cannot write {path}: it names a folder")
            if os.path.exists(path) and not os.access(path, os.W_OK):
                raise InputError(f"cannot write {path}: it is read-only")
            with tempfile.TemporaryFile(dir=Path(path).resolve().parent, buffering=0) as trial:
                trial.write(b"0")  # which a full disk refuses


def write_files(texts: Mapping[FilePath, str | bytes]) -> None:
    """Write every file in full beside its place, and only then move them all into place.

    Runs take turns, so that a circuit and the report beside it come from the same one.
    """
    contents = {path: it.encode() if isinstance(it, str) else it for path, it in texts.items()}
    places = {path: Path(path).resolve() for path in texts if not _is_stream(path)}
    for path in (it for it in texts if it not in places):  # a pipe may block, so before the lock
        with _writing(path):
            Path(path).write_bytes(contents[path])
    with ExitStack() as stack:
        locked = {it: _lock(it, stack) for it in sorted({it.parent for it in places.values()})}
        drafts = {path: _draft_beside(it, locked[it.parent]) for path, it in places.items()}
        for path, draft in drafts.items():
            with _writing(path):
                draft.unlink(missing_ok=True)
                with open(draft, "xb") as file:
                    stack.callback(draft.unlink, missing_ok=True)
                    file.write(contents[path])
                    file.flush()
                    os.fsync(file.fileno())
                if places[path].exists():
                    shutil.copymode(places[path], draft)
        for path, draft in drafts.items():
            with _writing(path):
                draft.replace(places[path])
