"""The NumPy way to a Legendre surrogate: draw, build the Vandermonde matrix, and call lstsq.

Usage: least_squares.py AXES DEGREE POINTS. Prints the seconds that it took, as JSON.
"""

import itertools
import json
import sys
import time

import numpy as np


def main() -> None:
    axes, degree, points = map(int, sys.argv[1:])
    start = time.perf_counter()
    x = np.random.default_rng().uniform(-1, 1, (axes, points))
    scales = np.sqrt(2 * np.arange(degree + 1) + 1)
    legendre = np.polynomial.legendre.legvander(x, degree)
    tables = np.ascontiguousarray((legendre * scales).transpose(0, 2, 1))
    terms = list(itertools.combinations_with_replacement(range(axes + 1), degree))
    vandermonde = np.ones((len(terms), points))
    for row, term in zip(vandermonde, terms):
        for axis in set(term) - {axes}:
            row *= tables[axis, term.count(axis)]
    np.linalg.lstsq(vandermonde.T, np.exp(x.mean(axis=0)), rcond=None)
    print(json.dumps({"seconds": time.perf_counter() - start}))


if __name__ == "__main__":
    main()
