"""HamLib's HDF5 files, in which each data set is the text of one Hamiltonian."""

import difflib

from tncompile.errors import InputError
from tncompile.files import check_bytes

SIGNATURE = b"\x89HDF\r\n\x1a\n"
KEYS_SHOWN = 30


def read_data_set(path: str, key: str | None) -> tuple[str, str]:
    """The text under a key, and its name for messages. The only data set of a file needs no key."""
    import h5py  # slow to import, and seldom needed

    try:
        with h5py.File(path, "r") as file:
            # Visiting follows no links, so nothing outside this file is opened.
            names: list[str] = []
            file.visit(names.append)
            keys = [name for name in names if file.get(name, getclass=True) is h5py.Dataset]
            key = _choose(keys, key, path)
            data, source = file[key], f"{path}, key {key}"
            elsewhere = data.external or data.is_virtual
            if data.size != 1 or not h5py.check_string_dtype(data.dtype) or elsewhere:
                raise InputError(f"{source}: this data set is not the text of a Hamiltonian")
            check_bytes(data.nbytes, source)
            content = data[(0,) * data.ndim]
        check_bytes(len(content), source)  # text of variable length tells its size only now
        return content.decode("utf-8-sig"), source
    except (OSError, RuntimeError, UnicodeError) as error:
        raise InputError(f"cannot read {path} as HDF5: {error}") from None


def _choose(keys: list[str], key: str | None, path: str) -> str:
    if not keys:
        raise InputError(f"{path}: the file holds no data set")
    if key is None and len(keys) == 1:
        return keys[0]
    if key is not None and (name := key.strip().removeprefix("./").strip("/")) in keys:
        return name
    cause = f"it holds {len(keys)} data sets" if key is None else f"it has no key {key!r}"
    if key is not None and len(keys) > KEYS_SHOWN:
        nearest = [name for name in keys if key in name]
        shown = nearest or difflib.get_close_matches(key[:200], keys, KEYS_SHOWN, cutoff=0)
    else:
        shown = keys
    listing = ", ".join(shown := shown[:KEYS_SHOWN])
    if len(shown) < len(keys):
        listing += f" and {len(keys) - len(shown)} more (part of a key lists those that hold it)"
    raise InputError(f"{path}: {cause}. Choose with --key from: {listing}")
