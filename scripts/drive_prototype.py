"""Fit any chain with the prototype's functions, the way its own main program does.

python drive_prototype.py PROTOTYPE.py TERMS.npy TIME LAYERS ERROR
"""

import math
import runpy
import sys

import numpy as np
from threadpoolctl import threadpool_limits


def main(path: str, terms_file: str, time: float, layers: int, error: float) -> None:
    peer, terms = runpy.run_path(path), list(np.load(terms_file))
    threadpool_limits(1)
    fine = peer["brickwork"](
        terms, time, peer["repeat"](peer["blanes_moan"](), math.ceil(6 * time))
    )
    target = peer["compress"](peer["target_mpo"](fine, len(terms) + 1, 1e-14), 1e-10)
    strang = peer["brickwork"](terms, time, peer["repeat"]([0.5, 1, 0.5], layers // 2))
    _, reached = peer["fit"](peer["Sideways"](target, layers), strang, seconds=120, goal=error)
    print(reached)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], float(sys.argv[3]), int(sys.argv[4]), float(sys.argv[5]))
