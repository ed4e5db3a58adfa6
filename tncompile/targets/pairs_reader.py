"""Users' pairs of states, from a file or from lists, and the check that a unitary maps them."""

import os
import re
import zipfile
from typing import Any

import numpy as np

from tncompile.errors import InputError, TooLargeError
from tncompile.files import FilePath
from tncompile.options import choice
from tncompile.targets.pairs import DENSE_QUBITS, PAIRS_FORMAT, Pairs
from tncompile.targets.states import States, read_states
from tncompile.tensors.machine import available_memory
from tncompile.tensors.matrices import Array
from tncompile.tensors.mpo import overlap

TENSOR_KEY = re.compile(r"(input|output)_(\d{1,9})_(\d{1,9})")
# By how much an overlap may differ before and after. It admits outputs truncated to 1e-4.
OVERLAP_TOLERANCE = 0.02
NEIGHBOURS = 4  # on more qubits, pairs with orthogonal inputs are compared only this far apart


def _gram_matrices(pairs: Pairs) -> tuple[Array, Array]:
    """The overlaps among the inputs, and among the outputs. Those not compared are zero."""
    if pairs.qubits <= DENSE_QUBITS:
        before, after = (it.dense.conj() @ it.dense.T for it in (pairs.inputs, pairs.outputs))
        return before, after
    inputs, outputs = pairs.inputs.members, pairs.outputs.members
    before, after = np.zeros((2, len(pairs), len(pairs)), complex)
    for i, j in zip(*np.tril_indices(len(pairs), -1), strict=True):
        if abs(known := overlap(inputs[i], inputs[j])) > OVERLAP_TOLERANCE or i - j <= NEIGHBOURS:
            before[i, j], after[i, j] = known, overlap(outputs[i], outputs[j])
    return before + before.conj().T, after + after.conj().T


def _require_a_unitary(pairs: Pairs, source: str) -> None:
    """A unitary keeps every overlap, once each output is given the right phase."""
    before, after = _gram_matrices(pairs)
    for i, j in np.argwhere(abs(abs(before) - abs(after)) > OVERLAP_TOLERANCE)[:1]:
        raise InputError(
            f"{source}no unitary maps both pair {i} and pair {j}: their inputs overlap by "
            f"{abs(before[i, j]):.3g}, but their outputs by {abs(after[i, j]):.3g}"
        )
    # Each phase follows from the pairs already placed, the most strongly tied pair first.
    phases, pulls = np.zeros((2, len(pairs)), complex)
    for _ in range(len(pairs)):
        j = int(np.argmax(np.where(phases == 0, abs(pulls), -1)))
        phases[j] = np.exp(1j * np.angle(pulls[j]))
        turned = phases.conj() * after[:, j] * phases[j]
        if (abs(turned - before[:, j]) * abs(phases)).max() > 3 * OVERLAP_TOLERANCE:
            raise InputError(
                f"{source}no unitary maps pair {j} together with the others: the phases of "
                "their overlaps disagree; check for a complex conjugate"
            )
        pulls += phases[j] * before[j] * after[j].conj()


def _checked(inputs: Any, outputs: Any, source: str = "") -> Pairs:
    prefix = source.replace("{", "{{").replace("}", "}}")
    pairs = Pairs(
        read_states(inputs, prefix + "the input of pair {}"),
        read_states(outputs, prefix + "the output of pair {}"),
    )
    if len(pairs.inputs) != len(pairs.outputs):
        first = min(len(pairs.inputs), len(pairs.outputs))
        raise InputError(
            f"{source}pair {first} is incomplete: there are {len(pairs.inputs)} inputs and "
            f"{len(pairs.outputs)} outputs"
        )
    if pairs.outputs.qubits != pairs.qubits:
        raise InputError(
            f"{source}the input of pair 0 has {pairs.qubits} qubits, but its output has "
            f"{pairs.outputs.qubits}"
        )
    _require_a_unitary(pairs, source)
    return pairs


def _read_arrays(path: FilePath) -> dict[str, Array]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(it.file_size for it in archive.infolist()) > available_memory() / 4:
                raise TooLargeError(f"{path} is too large for the free memory")
        with np.load(path, allow_pickle=False) as arrays:
            return {key.lower(): np.asarray(arrays[key]) for key in arrays}
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except TooLargeError:
        raise
    except Exception as error:  # a damaged archive fails in many ways
        raise InputError(f"cannot read {path} as a NumPy .npz file of numbers: {error}") from None


def _read_file(path: FilePath) -> Pairs:
    arrays = _read_arrays(path)
    if (version := arrays.pop("format", np.array(PAIRS_FORMAT)).tolist()) != PAIRS_FORMAT:
        raise InputError(f"{path} has format {version!r}, and this release reads {PAIRS_FORMAT}")
    ensemble = choice("ensemble", arrays["ensemble"].tolist()) if "ensemble" in arrays else None
    tensors: dict[str, dict[int, dict[int, Array]]] = {"input": {}, "output": {}}
    for key, array in arrays.items():
        if match := TENSOR_KEY.fullmatch(key):
            tensors[match[1]].setdefault(int(match[2]), {})[int(match[3])] = array

    def states(role: str) -> Any:
        if (role + "s" in arrays) == bool(found := tensors[role]):
            raise InputError(
                f"{path} must hold either the array {role}s or tensors named {role}_PAIR_QUBIT; "
                f"it has {', '.join(list(arrays)[:6]) or 'nothing'}"
            )
        for index in range(len(found)):
            sites = found.get(index, {})
            for site in set(range(max(len(sites), 1))) - sites.keys():
                raise InputError(f"{path}: pair {index} lacks the tensor {role}_{index}_{site}")
        listed = [[found[j][k] for k in range(len(found[j]))] for j in range(len(found))]
        return listed or np.atleast_2d(arrays[role + "s"])

    pairs = _checked(states("input"), states("output"), f"{path}: ")
    return Pairs(States(pairs.inputs.members, ensemble), pairs.outputs)


def load_pairs(source: Any, outputs: Any = None) -> Pairs:
    """Pairs from a file, or from inputs and outputs. Raises `InputError` on a bad pair."""
    if outputs is not None:
        return _checked(source, outputs)
    if isinstance(source, str | os.PathLike):
        return _read_file(source)
    if isinstance(source, Pairs):
        return _checked(source.inputs, source.outputs)
    raise InputError("give a file of pairs, a Pairs object, or both the inputs and the outputs")
