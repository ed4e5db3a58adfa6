"""Built-in models, written `name:key=value,...`."""

import math
import re

import numpy as np

from tncompile.errors import InputError
from tncompile.hamiltonians.pauli_sum import PauliSum, Term, check_size, collect

# model: {key: (Pauli letters, default)}. Disorder is drawn in this order, site by site.
MODELS = {
    "ising": {"J": ("ZZ", 1.0), "g": ("X", 0.75), "h": ("Z", 0.6)},
    "heisenberg": {
        "Jx": ("XX", 1.0),
        "Jy": ("YY", 1.0),
        "Jz": ("ZZ", -0.5),
        "hx": ("X", 0.75),
        "hz": ("Z", 0.0),
    },
}
COMMON_KEYS = ("n", "periodic", "disorder", "random_field", "seed")
SPECIFICATION = re.compile(r"\s*([A-Za-z_]\w+)\s*(?::(.*))?", re.DOTALL)


def _settings(name: str, text: str) -> dict[str, str]:
    keys = {key.lower(): key for key in (*MODELS[name], *COMMON_KEYS)}
    settings = {}
    for item in filter(str.strip, text.split(",")):
        typed, equals, value = (part.strip() for part in item.partition("="))
        if not equals:
            raise InputError(f"model {name}: expected key=value, but found {item.strip()!r}")
        if typed.lower() == "lattice":
            raise InputError(f"model {name}: lattices are not supported yet; give a chain's size n")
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
        cause = "is not supported yet" if name == "hubbard" else "is unknown"
        raise InputError(f"the model {name!r} {cause}; the models are {', '.join(MODELS)}")
    settings = _settings(name, rest)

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

    if "n" not in settings:
        raise InputError(f"model {name}: give the number of qubits, as in {name}:n=50")
    qubits = int(number("n", 0, least=1, whole=True))
    check_size(qubits)
    periodic = settings.get("periodic", "false").lower()
    if periodic not in ("true", "false"):
        raise InputError(f"model {name}: periodic must be true or false, not {periodic!r}")
    bonds = qubits if periodic == "true" and qubits > 2 else qubits - 1
    random = np.random.default_rng(int(number("seed", 0, least=0, whole=True)))
    disorder, random_field = number("disorder", 0, least=0), number("random_field", 0, least=0)

    terms = []
    for key, (letters, default) in MODELS[name].items():
        count = bonds if len(letters) == 2 else qubits
        values = number(key, default) * (1 + disorder * random.uniform(-1, 1, count))
        for site, value in enumerate(values):
            string = tuple(((site + k) % qubits, letter) for k, letter in enumerate(letters))
            terms.append(Term(value, string))
    fields = random_field * random.uniform(-1, 1, qubits)
    terms += [Term(value, ((site, "Z"),)) for site, value in enumerate(fields)]
    return collect(terms, qubits)
