"""The kernels on other backends than the host's: JAX on the CPU, and a card if there is one."""

import sys
import tracemalloc
from contextlib import contextmanager

import numpy as np
import pytest
from scipy.linalg import expm

import tncompile
from tncompile.circuits.circuit import Circuit
from tncompile.engines.rank_two import RankTwoEngine
from tncompile.engines.sideways import SidewaysEngine
from tncompile.engines.vectors import VectorEngine
from tncompile.engines.wide import WideEngine
from tncompile.errors import InputError, TooLargeError
from tncompile.tensors.backend import HOST, Backend, current_backend, split_matmul, using
from tncompile.tensors.machine import Budget, in_halves, own_machine
from tncompile.tensors.matrices import kron
from tncompile.tensors.mpo import Mpo, from_dense
from tncompile.tensors.product import multiply, overlap_with_product


class Jax(Backend):
    def __init__(self):
        super().__init__("jax")
        self.matmul, self.moved = split_matmul, 0

    def put(self, array):
        self.moved += 1
        return super().put(array)


@contextmanager
def on_jax():
    jax = pytest.importorskip("jax")
    with jax.enable_x64(), using(backend := Jax()):
        yield
    assert backend.moved


@contextmanager
def on_card():
    try:
        with own_machine(device="cuda"):
            pass
    except InputError as error:
        pytest.skip(str(error))
    with own_machine(device="cuda"):
        current_backend().least_work = 0
        yield


devices = pytest.mark.parametrize("device", [on_jax, on_card])


def unitary(random, side):
    noise = random.normal(size=(side, 2 * side)).view(complex)
    return expm(noise - noise.conj().T)


def brickwork(random, sites, layers, reach=1):
    """Of RZZ gates after one-qubit gates."""
    firsts = [k for layer in range(layers) for k in range(layer % 2, sites - reach, 2)]
    blocks = [
        np.exp(1j * random.normal() * np.array([[1], [-1], [-1], [1]]))
        * kron(unitary(random, 2), unitary(random, 2))
        for _ in firsts
    ]
    return Circuit(sites, np.array([(k, k + reach) for k in firsts]), np.array(blocks))


def assert_same_on(device, build, circuit):
    """Twice, with other blocks, so that a recording is replayed."""
    host = build()
    with device():
        engine = build()
        for blocks in circuit.blocks, circuit.blocks[::-1]:
            wanted = host.environments(blocks)
            for one, other in zip(engine.environments(blocks), wanted, strict=True):
                assert type(one) is np.ndarray
                np.testing.assert_allclose(one, other, rtol=1e-10, atol=1e-12)
        np.testing.assert_allclose(engine.overlaps(blocks), wanted[0], rtol=1e-10)


@devices
@pytest.mark.parametrize(
    ("engine", "count", "layers", "reach"),
    [(SidewaysEngine, 2, 5, 1), (RankTwoEngine, 1, 6, 1), (WideEngine, 1, 2, 2)],
)
def test_engines_on_operators(device, engine, count, layers, reach):
    random = np.random.default_rng(0)
    circuit = brickwork(random, 5, layers, reach)
    targets = [from_dense(unitary(random, 32), 0.5 * it) for it in range(count)]
    assert_same_on(device, lambda: engine(targets if count > 1 else targets[0], circuit), circuit)


@devices
@pytest.mark.parametrize(("sites", "reach", "tape_bytes"), [(9, 1, 0), (5, 2, 2**26)])
def test_the_engine_on_vectors(device, sites, reach, tape_bytes, monkeypatch):
    monkeypatch.setattr("tncompile.engines.vectors.TAPE_BYTES", tape_bytes)
    random = np.random.default_rng(0)
    circuit = brickwork(random, sites, 3, reach)
    states = random.normal(size=(2, 2, 4 << sites)).view(complex)
    assert_same_on(device, lambda: VectorEngine(*states, circuit), circuit)


@devices
def test_products(device):
    random = np.random.default_rng(0)
    later, earlier = unitary(random, 8), unitary(random, 8)
    factors = from_dense(later, 0), from_dense(earlier, 0)
    with device():
        product = multiply(*factors, 1e-8, 4, Budget())
        assert overlap_with_product(product, *factors) == pytest.approx(1, abs=1e-12)
    assert {type(it) for it in product.tensors} == {np.ndarray}
    np.testing.assert_allclose(product.to_dense(), later @ earlier, atol=1e-12)


@pytest.mark.parametrize(
    ("left", "right"),
    [((4, 4), (3, 4, 500)), ((2, 4, 9008), (9008, 4)), ((33, 700), (3, 2, 700, 17))],
)
def test_a_long_sum_is_split(left, right):
    random = np.random.default_rng(0)
    first, second = (random.normal(size=(*it, 2)) @ [1, 1j] for it in (left, right))
    np.testing.assert_allclose(split_matmul(first, second), first @ second, atol=1e-10)


def test_a_full_card_is_a_clear_error():
    with pytest.raises(TooLargeError, match="card ran out of memory"), on_card():
        card = current_backend()
        card.run(lambda one: [card.xp.empty(2**40, complex)], np.ones(1))


def test_a_compile_on_the_card():
    settings = {"time": 0.5, "depth": 5, "gate": "su4"}
    with on_card():
        found = tncompile.compile("ising:n=8", device="cuda", **settings)
    assert found.error == pytest.approx(tncompile.compile("ising:n=8", **settings).error, rel=0.05)


def test_missing_cupy_is_a_clear_error(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    monkeypatch.delitem(sys.modules, "tncompile.tensors.cuda", raising=False)
    with pytest.raises(InputError, match=r'needs CuPy.*pip install "\.\[cuda\]"'):
        tncompile.compile("ising:n=4", 1.0, device="cuda")


def test_threads_and_inner_jobs_stay_on_the_device():
    with using(other := Backend()):
        with own_machine():
            assert in_halves(lambda _: current_backend(), [0, 1]) == [other, other]
        with own_machine(device="cpu"):
            assert current_backend() is HOST
    assert current_backend() is HOST


@pytest.mark.parametrize("engine", [SidewaysEngine, RankTwoEngine])
def test_the_overlap_of_a_repeating_chain_takes_little_memory(engine, budget):
    random = np.random.default_rng(0)
    bulk = random.normal(0, 0.1, (32, 2, 2, 64)).view(complex)
    target = Mpo((bulk[:1], *[bulk] * 198, bulk[..., :1]))
    circuit = brickwork(random, 200, 3)
    tracemalloc.start()
    engine(target, circuit).overlaps(circuit.blocks)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * bulk.nbytes / 3
