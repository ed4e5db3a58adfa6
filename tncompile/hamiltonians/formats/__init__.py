"""Readers of Hamiltonians, one for each way of writing them."""
