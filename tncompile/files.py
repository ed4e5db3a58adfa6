"""Reading inputs, and replacing outputs atomically."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from tncompile.errors import InputError, TooLargeError

FilePath = str | os.PathLike[str]
MAX_BYTES = 256 * 2**20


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


def _draft_beside(path: FilePath) -> Path:
    return Path(path).resolve().with_name(f".tncompile-{secrets.token_hex(8)}")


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
            draft = _draft_beside(path)
            draft.touch()
            draft.unlink()


def write_files(texts: Mapping[FilePath, str | bytes]) -> None:
    """Write every file in full beside its place, and only then move them all into place."""
    drafts = {path: _draft_beside(path) for path in texts if not _is_stream(path)}
    try:
        for path, text in texts.items():
            with _writing(path), open(drafts.get(path, path), "wb") as file:
                file.write(text.encode() if isinstance(text, str) else text)
                file.flush()
                if path in drafts:
                    os.fsync(file.fileno())
        for path, draft in drafts.items():
            with _writing(path):
                if os.path.exists(path):
                    shutil.copymode(path, draft)
                draft.replace(Path(path).resolve())
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
