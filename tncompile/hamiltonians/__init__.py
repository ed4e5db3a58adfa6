"""Pauli sums: models, file formats, and their arrangement as a chain."""
