"""Haug: on one-particle states, training on product states can beat training on their own kind."""

from experiments import Row, reproduce
from haug_symmetry import Case, cases, plot, trial


def run(case: Case) -> list[Row]:
    return [trial(case, tested_on="number")]


if __name__ == "__main__":
    reproduce(__file__, cases, run, plot)
