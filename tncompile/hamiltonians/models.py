"""Built-in models, written `name:key=value,...`."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from tncompile.errors import InputError
from tncompile.hamiltonians.fermions import jordan_wigner
from tncompile.hamiltonians.lattices import Graph, chain, lattice
from tncompile.hamiltonians.pauli_sum import PauliSum, Term, check_size, collect


class Coupling(NamedTuple):
    """What one key of a model multiplies: the `terms` on each site or, if `span` is 2, bond."""

    default: float
    span: int
    terms: Callable[[Sequence[int]], Iterable[Term]]


class Model(NamedTuple):
    size_key: str
    qubits_per_site: int
    couplings: dict[str, Coupling]


def _spins(letters: str, default: float) -> Coupling:
    return Coupling(
        default, len(letters), lambda sites: [Term(1, tuple(zip(sites, letters, strict=True)))]
    )


def _mode(site: int, spin: int) -> int:
    """The qubit of a site's spin, ↑ being 0, in the order ↑↓ ↓↑ ↑↓ …"""
    return 2 * site + (site + spin) % 2


def _hopping(sites: Sequence[int]) -> Iterable[Term]:
    """−Σ (c†c + h.c.) over both spins."""
    return jordan_wigner(
        (-1, ((_mode(to, spin), 1), (_mode(away, spin), 0)))
        for to, away in (sites, sites[::-1])
        for spin in (0, 1)
    )


def _repulsion(sites: Sequence[int]) -> Iterable[Term]:
    """n↑ n↓."""
    up, down = (_mode(sites[0], spin) for spin in (0, 1))
    return jordan_wigner([(1, ((up, 1), (up, 0), (down, 1), (down, 0)))])


# Disorder is drawn in the order of the couplings, site by site.
MODELS = {
    "ising": Model("n", 1, {"J": _spins("ZZ", 1), "g": _spins("X", 0.75), "h": _spins("Z", 0.6)}),
    "heisenberg": Model(
        "n",
        1,
        {
            "Jx": _spins("XX", 1),
            "Jy": _spins("YY", 1),
            "Jz": _spins("ZZ", -0.5),
            "hx": _spins("X", 0.75),
            "hz": _spins("Z", 0),
        },
    ),
    "hubbard": Model("sites", 2, {"t": Coupling(1, 2, _hopping), "U": Coupling(4, 1, _repulsion)}),
}
COMMON_KEYS = ("lattice", "periodic", "disorder", "random_field", "seed")
SPECIFICATION = re.compile(r"\s*([A-Za-z_]\w+)\s*(?::(.*))?", re.DOTALL)


def _settings(specification: str) -> tuple[str, dict[str, str]]:
    """The model's name, and the keys that are given."""
    name, _, text = specification.partition(":")
    name = name.strip().lower()
    if name not in MODELS:
        raise InputError(f"the model {name!r} is unknown; the models are {', '.join(MODELS)}")
    model = MODELS[name]
    keys = {key.lower(): key for key in (model.size_key, *model.couplings, *COMMON_KEYS)}
    settings = {}
    for item in filter(str.strip, text.split(",")):
        typed, equals, value = (part.strip() for part in item.partition("="))
        if not equals:
            raise InputError(f"model {name}: expected key=value, but found {item.strip()!r}")
        if (key := keys.get(typed.lower())) is None:
            known = ", ".join(keys.values())
            raise InputError(f"model {name}: unknown key {typed!r}; the keys are {known}")
        if key in settings:
            raise InputError(f"model {name}: the key {key!r} is given twice")
        settings[key] = value
    return name, settings


def has_size(specification: str) -> bool:
    name, settings = _settings(specification)
    return "lattice" in settings or MODELS[name].size_key in settings


def _graph(name: str, settings: dict[str, str], size: int, device: Graph | None) -> Graph:
    model, periodic = MODELS[name], settings.get("periodic", "false").lower()
    if periodic not in ("true", "false"):
        raise InputError(f"model {name}: periodic must be true or false, not {periodic!r}")
    if "lattice" in settings:
        if size:
            raise InputError(f"model {name}: give either {model.size_key} or lattice")
        return lattice(settings["lattice"], periodic == "true")
    if size:
        check_size(size * model.qubits_per_site)
        return chain(size, periodic == "true")
    if device and model.qubits_per_site == 1 and periodic == "false":
        return device
    unit = "qubits" if model.qubits_per_site == 1 else "sites"
    raise InputError(
        f"model {name}: give the number of {unit}, as in {name}:{model.size_key}=50, or a lattice, "
        f"as in {name}:lattice=square-4x4"
    )


def build_model(specification: str, device: Graph | None = None) -> PauliSum:
    """The Hamiltonian of a specification such as `ising:n=50,g=1`, or with no size on `device`."""
    name, settings = _settings(specification)
    model = MODELS[name]

    def number(key: str, default: float, least: float = -math.inf, whole: bool = False) -> float:
        try:
            value = (int if whole else float)(settings.get(key, default))
        except ValueError:
            value = math.nan
        if not (least <= value and abs(value) < math.inf):
            kind = "a whole number" if whole else "a finite number"
            bound = f" of at least {least:g}" if least > -math.inf else ""
            raise InputError(f"model {name}: {key} must be {kind}{bound}, not {settings[key]!r}")
        return value

    size = number(model.size_key, 0, least=1, whole=True) if model.size_key in settings else 0
    sites, bonds = _graph(name, settings, int(size), device)
    check_size(qubits := (sites[-1] + 1) * model.qubits_per_site)
    random = np.random.default_rng(int(number("seed", 0, least=0, whole=True)))
    disorder, random_field = number("disorder", 0, least=0), number("random_field", 0, least=0)

    terms = []
    for key, (default, span, terms_on) in model.couplings.items():
        places: Sequence[Sequence[int]] = bonds if span == 2 else [(site,) for site in sites]
        values = number(key, default) * (1 + disorder * random.uniform(-1, 1, len(places)))
        for place, value in zip(places, values.tolist(), strict=True):
            terms += [Term(value * term.coefficient, term.string) for term in terms_on(place)]
    used = sites if model.qubits_per_site == 1 else range(qubits)
    fields = random_field * random.uniform(-1, 1, len(used))
    terms += [Term(value, ((qubit, "Z"),)) for qubit, value in zip(used, fields, strict=True)]
    return collect(terms, qubits)
