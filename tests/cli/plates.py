"""A small finite-element problem, and dense computations to compare sonde with."""

from pathlib import Path

import h5py
import numpy as np
from scipy import io, linalg, sparse


def line_matrices(nodes):
    """The stiffness and mass matrices of linear elements."""
    ones = np.ones(len(nodes) - 1)
    slope = sparse.diags([-ones, ones], [0, 1], (len(ones), len(nodes)))
    widths = np.diff(nodes)
    stiffness = slope.T @ sparse.diags(1 / widths) @ slope
    mass = (abs(slope).T @ sparse.diags(widths / 4) @ abs(slope)
            + slope.T @ sparse.diags(widths / 12) @ slope)
    return stiffness, mass


def write_market(path, matrix, symmetry="symmetric"):
    with open(path, "wb") as file:
        io.mmwrite(file, matrix, symmetry=symmetry, precision=17)


def write_petsc(path, matrix, integer):
    head = np.r_[1211216, matrix.shape, matrix.nnz, np.diff(matrix.indptr), matrix.indices]
    Path(path).write_bytes(head.astype(integer).tobytes() + matrix.data.astype(">f8").tobytes())


def certified(path):
    with h5py.File(path) as file:
        return file["design/index"][:], file["certificate"].attrs["mu"]


class Plate:
    """Writes job.toml and its files, for an uneven mesh of 17 x 13 nodes."""

    dimension = 5

    def __init__(self):
        x, y = np.linspace(0, 1, 17)**1.2, np.linspace(0, 0.8, 13)**1.1
        (kx, mx), (ky, my) = line_matrices(x), line_matrices(y)
        self.matrix = (sparse.kron(kx + mx, my) + sparse.kron(mx, ky)).tocsr()
        self.nodes = np.dstack(np.meshgrid(x, y, indexing="ij")).reshape(-1, 2)
        self.values = np.eye(len(self.nodes))
        waves = np.random.default_rng(0).normal(size=(12, 3))
        self.snapshots = np.cos(3 * waves[:, :2] @ self.nodes.T + waves[:, 2:])
        np.save("nodes.npy", self.nodes)
        np.save("snapshots.npy", self.snapshots)
        write_market("h1.mtx", self.matrix)
        Path("job.toml").write_text(f"""
            dictionary = {{file = "nodes.npy"}}
            space = {{kind = "gram", file = "h1.mtx"}}
            subspace = {{kind = "pod", file = "snapshots.npy", dimension = {self.dimension}}}
            design = {{points = 8}}
            """)

    def keep(self, cells):
        self.matrix = self.matrix[cells][:, cells]
        self.snapshots = self.snapshots[:, cells]

    def basis(self):
        energies, mix = linalg.eigh(self.snapshots @ self.matrix @ self.snapshots.T)
        return self.snapshots.T @ (mix / np.sqrt(abs(energies)))[:, -self.dimension:]

    def averages(self, radius):
        inside = np.linalg.norm(self.nodes[:, None] - self.nodes, axis=2) <= radius
        return inside / inside.sum(axis=1, keepdims=True)

    def system(self, readings, noise):
        """The representers, K with the noise, and B."""
        representers = np.linalg.solve(self.matrix.toarray(), readings.T)
        kernel = readings @ representers + np.eye(len(readings)) * np.square(noise)
        return representers, kernel, readings @ self.basis()

    def mu(self, readings, noise=0):
        _, kernel, basis = self.system(readings, noise)
        return linalg.eigvalsh(basis.T @ np.linalg.solve(kernel, basis))[0]**-0.5

    def pbdw(self, readings, data, noise=0):
        """Fields from data, one a row."""
        representers, kernel, basis = self.system(readings, noise)
        dual = np.linalg.solve(kernel, basis)
        coefficients = np.linalg.solve(dual.T @ basis, dual.T @ data.T)
        rest = np.linalg.solve(kernel, data.T - basis @ coefficients)
        return (self.basis() @ coefficients + representers @ rest).T
