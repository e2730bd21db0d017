"""The baseline for sonde fit: PBDW and its error map in NumPy, in h1 with polynomials of degree 5.

Reads cloud.npy, design.h5 and values.npy from a folder, writes numpy.h5, and prints its time.
"""

import itertools
import json
import os
import sys
import time
from pathlib import Path

import h5py
import numpy as np
from numpy.polynomial import legendre
from numpy.typing import NDArray
from scipy.linalg import cholesky, qr, solve_triangular

Array = NDArray[np.float64]
DEGREE = 5
CHUNK = 1024  # places whose kernel values stay in the cache
WINDOW = 64 * CHUNK  # places written at a time


def axis_coefficients() -> Array:
    """Legendre coefficients of the polynomials that are orthonormal in h1."""
    nodes, weights = legendre.leggauss(DEGREE + 1)
    series = [np.polynomial.Legendre.basis(j) for j in range(DEGREE + 1)]
    parts = [np.array([p.deriv(order)(nodes) for p in series]) for order in (0, 1)]
    gram = sum((part * weights / 2) @ part.T for part in parts)
    return np.asarray(np.linalg.inv(np.linalg.cholesky(gram)))


COEFFICIENTS = axis_coefficients()


def basis(places: Array) -> Array:
    """d x places"""
    powers = itertools.product(range(DEGREE + 1), repeat=places.shape[1])
    indices = np.array([index for index in powers if sum(index) <= DEGREE])
    values = np.ones((len(indices), len(places)))
    for x, chosen in zip(places.T, indices.T):
        values *= (COEFFICIENTS @ legendre.legvander(x, DEGREE).T)[chosen]
    return values


def kernel(points: Array, places: Array) -> Array:
    """points x places. Each factor is the lesser of its two forms."""
    values = np.full((len(points), len(places)), (2 / np.sinh(2)) ** points.shape[1])
    for x, y in zip(points.T, places.T):
        values *= np.minimum(np.outer(np.cosh(1 + x), np.cosh(1 - y)),
                             np.outer(np.cosh(1 - x), np.cosh(1 + y)))
    return values


def main(folder: Path) -> None:
    np.empty(3_000_000)  # After freeing this, malloc keeps the chunks' memory between chunks.
    start = time.perf_counter()
    cloud, readings = np.load(folder / "cloud.npy"), np.load(folder / "values.npy")
    with h5py.File(folder / "design.h5") as file:
        points = file["design/points"][()]
    whiten = solve_triangular(cholesky(kernel(points, points), lower=True), np.eye(len(points)),
                              lower=True)
    q, r = qr(whiten @ basis(points).T, mode="economic")
    inverse = np.linalg.inv(r.T)
    whitened = readings @ whiten.T
    along = whitened @ q
    with h5py.File(folder / "numpy.h5", "w") as file:
        fields = file.create_dataset("field", (len(readings), len(cloud)), "f8")
        errors = file.create_dataset("error_map", (len(cloud),), "f8")
        for begin in range(0, len(cloud), WINDOW):
            window = cloud[begin:begin + WINDOW]
            values, squares = [], []
            for places in np.split(window, range(CHUNK, len(window), CHUNK)):
                v = whiten @ kernel(points, places)
                mismatch = inverse @ basis(places) - q.T @ v
                values.append(whitened @ v + along @ mismatch)
                diagonal = np.prod(2 / np.sinh(2) * np.cosh(1 + places) * np.cosh(1 - places), 1)
                squares.append(diagonal - np.einsum("ij,ij->j", v, v)
                               + np.einsum("ij,ij->j", mismatch, mismatch))
            fields[:, begin:begin + WINDOW] = np.hstack(values)
            errors[begin:begin + WINDOW] = np.sqrt(np.maximum(np.hstack(squares), 0))
        file.flush()
        os.fsync(file.id.get_vfd_handle())
    print(json.dumps({"seconds": time.perf_counter() - start}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
