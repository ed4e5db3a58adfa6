"""Fit with rqcopt-mpo's cost function and optimiser for a given time, and save the best gates.

python drive_rqcopt_mpo.py CHECKOUT JOB.npz SECONDS BEST.npy

It runs in the peer's own environment. The job holds the Strang gates, and the tensors of U†.
"""

import contextlib
import sys
import time
from typing import Any

import numpy as np

BOND, LEARNING_RATE = 40, 3e-3


def main(checkout: str, job_file: str, seconds: float, best_file: str) -> None:
    sys.path.insert(0, checkout)
    from rqcopt_mpo import brickwall_opt

    job = np.load(job_file)
    sites, steps = int(job["sites"]), int(job["steps"])
    target = [brickwall_opt.jnp.asarray(job[f"site{k}"]) for k in range(sites)]
    evaluate, seen = brickwall_opt.get_riemannian_gradient_and_cost_function, []
    deadline = time.perf_counter() + seconds

    def watched(mpo: Any, gates: Any, *rest: Any) -> Any:
        if time.perf_counter() > deadline:
            raise TimeoutError
        cost, gradient = evaluate(mpo, gates, *rest)
        seen.append((float(cost), np.asarray(gates)))
        return cost, gradient

    brickwall_opt.get_riemannian_gradient_and_cost_function = watched
    settings = {"n_sites": sites, "degree": 2, "n_repetitions": steps, "n_id_layers": 0}
    settings |= {"max_bondim": BOND, "normalize_reference": True, "hamiltonian": "ising-1d"}
    settings |= {"n_iter": 10**6, "lr": LEARNING_RATE}
    with contextlib.suppress(TimeoutError), contextlib.redirect_stdout(sys.stderr):
        start = brickwall_opt.jnp.asarray(job["gates"].reshape(-1, 2, 2, 2, 2))
        brickwall_opt.optimize_swap_network_circuit_RieADAM(settings, target, start)
    np.save(best_file, min(seen, key=lambda entry: entry[0])[1].reshape(-1, 4, 4))
    print(len(seen))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], float(sys.argv[3]), sys.argv[4])
