"""Built-in models, written `name:key=value,...`."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from tncompile.errors import InputError
from tncompile.hamiltonians.fermions import jordan_wigner
from tncompile.hamiltonians.pauli_sum import PauliSum, Term, check_size, collect


class Coupling(NamedTuple):
    """What one key of a model multiplies: the `terms` on each run of `span` sites."""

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
COMMON_KEYS = ("periodic", "disorder", "random_field", "seed")
SPECIFICATION = re.compile(r"\s*([A-Za-z_]\w+)\s*(?::(.*))?", re.DOTALL)


def _settings(name: str, text: str) -> dict[str, str]:
    model = MODELS[name]
    keys = {key.lower(): key for key in (model.size_key, *model.couplings, *COMMON_KEYS)}
    settings = {}
    for item in filter(str.strip, text.split(",")):
        typed, equals, value = (part.strip() for part in item.partition("="))
        if not equals:
            raise InputError(f"model {name}: expected key=value, but found {item.strip()!r}")
        if typed.lower() == "lattice":
            raise InputError(
                f"model {name}: lattices are not supported yet; "
                f"give a chain's size, {model.size_key}"
            )
        if (key := keys.get(typed.lower())) is None:
            known = ", ".join(keys.values())
            raise InputError(f"model {name}: unknown key {typed!r}; the keys are {known}")
        if key in settings:
            raise InputError(f"model {name}: the key {key!r} is given twice")
        settings[key] = value
    return settings


def build_model(specification: str) -> PauliSum:
    """The Hamiltonian of a specification such as `ising:n=50,g=1`."""
    name, _, rest = specification.partition(":")
    name = name.strip().lower()
    if name not in MODELS:
        raise InputError(f"the model {name!r} is unknown; the models are {', '.join(MODELS)}")
    model, settings = MODELS[name], _settings(name, rest)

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

    if model.size_key not in settings:
        unit = "qubits" if model.qubits_per_site == 1 else "sites"
        example = f"{name}:{model.size_key}=50"
        raise InputError(f"model {name}: give the number of {unit}, as in {example}")
    sites = int(number(model.size_key, 0, least=1, whole=True))
    check_size(qubits := sites * model.qubits_per_site)
    periodic = settings.get("periodic", "false").lower()
    if periodic not in ("true", "false"):
        raise InputError(f"model {name}: periodic must be true or false, not {periodic!r}")
    bonds = sites if periodic == "true" and sites > 2 else sites - 1
    random = np.random.default_rng(int(number("seed", 0, least=0, whole=True)))
    disorder, random_field = number("disorder", 0, least=0), number("random_field", 0, least=0)

    terms = []
    for key, (default, span, terms_on) in model.couplings.items():
        count = bonds if span == 2 else sites
        values = number(key, default) * (1 + disorder * random.uniform(-1, 1, count))
        for site, value in enumerate(values.tolist()):
            run = [(site + k) % sites for k in range(span)]
            terms += [Term(value * term.coefficient, term.string) for term in terms_on(run)]
    fields = random_field * random.uniform(-1, 1, qubits)
    terms += [Term(value, ((site, "Z"),)) for site, value in enumerate(fields)]
    return collect(terms, qubits)
