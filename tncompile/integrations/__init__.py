"""tncompile inside Qiskit's transpiler.

Qiskit imports every installed plugin whenever it transpiles, so nothing here loads the compiler
before it is used.
"""

from tncompile.integrations.compression import Compress
from tncompile.integrations.synthesis import EvolutionSynthesis

__all__ = ["Compress", "EvolutionSynthesis"]
