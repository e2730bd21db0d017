#!/usr/bin/python3
"""Compares the true errors of the plate's reconstructions with the certificate.

    check.py DESIGN.h5 FIT.h5

Runs in the folder that `diffusion` wrote to. The status is 1 if an error passes mu * dist.
"""

import sys
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Array = NDArray[np.float64]


def read_petsc_matrix(path: Path) -> sparse.csr_matrix:
    data = path.read_bytes()
    integer = np.dtype(">i4" if any(data[:4]) else ">i8")
    rows, cols, count = np.frombuffer(data, integer, 4)[1:]
    lengths, columns = np.split(np.frombuffer(data, integer, 4 + rows + count)[4:], [rows])
    values = np.frombuffer(data[-8 * count:], ">f8").astype(float)
    return sparse.csr_matrix((values, columns, np.append(0, lengths.cumsum())), (rows, cols))


def norms(fields: Array, h1: sparse.csr_matrix) -> Array:
    return np.asarray(np.sqrt(np.sum(fields * (fields @ h1), axis=1)))


def pod_modes(snapshots: Array, h1: sparse.csr_matrix, dimension: int) -> Array:
    energies, mix = np.linalg.eigh(snapshots @ h1 @ snapshots.T)
    return np.asarray((mix[:, -dimension:] / np.sqrt(energies[-dimension:])).T @ snapshots)


def main(design_path: str, fit_path: str) -> int:
    with h5py.File(design_path) as design, h5py.File(fit_path) as fit:
        mu = design["certificate"].attrs["mu"]
        dimension = design["certificate"].attrs["dimension"]
        fitted = fit["fit/field"][:]
    h1 = read_petsc_matrix(Path("h1.petsc"))
    truth = np.load("unseen.npy")
    modes = pod_modes(np.load("snapshots.npy"), h1, dimension)
    dist = norms(truth - (truth @ h1 @ modes.T) @ modes, h1)
    error = norms(truth - fitted, h1)
    print(f"{len(truth)} unseen fields, in the H1 norm:")
    print(f"  error / norm  at most {np.max(error / norms(truth, h1)):.3g}")
    print(f"  error / dist  at most {np.max(error / dist):.4g}")
    print(f"  mu            {mu:.4g}")
    return int(not np.all(error <= mu * dist))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 3 else __doc__)
