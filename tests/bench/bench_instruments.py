"""60 sensors in a finite-element norm, beside one factorisation and 60 solves.

    bench_instruments.py [small|large]

There are two baselines, both read from -log_view: PETSc's interface to CHOLMOD, and sonde's own
factorisation and solves.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import PROGRAM, attribute, header, row, timed
from scipy import sparse

SIDES = {"small": 150, "large": 500}
SENSORS = 60
JOB = f"""
dictionary = {{file = "nodes.npy"}}
space = {{kind = "gram", file = "h1.petsc"}}
subspace = {{kind = "pod", file = "snapshots.npy", dimension = 30}}
design = {{points = {SENSORS}}}
"""
CASES: dict[str, list[str]] = {
    "points, eta": ["design.method=eta"],
    "points, auto": [],
    "averages of radius 0.02, pitch 0.01, eta": [
        "design.method=eta", "sensors.radius=0.02", "sensors.pitch=0.01"],
}


def h1_matrix(side: int) -> sparse.csr_matrix:
    """Bilinear elements on the interior nodes of the unit square."""
    width = 1 / (side + 1)
    stiffness = sparse.diags([-1, 2, -1], [-1, 0, 1], (side, side)) / width
    mass = sparse.diags([1, 4, 1], [-1, 0, 1], (side, side)) * width / 6
    return (sparse.kron(stiffness + mass, mass) + sparse.kron(mass, stiffness)).tocsr()


def write_inputs(side: int) -> None:
    axis = np.arange(1, side + 1) / (side + 1)
    np.save("nodes.npy", np.dstack(np.meshgrid(axis, axis, indexing="ij")).reshape(-1, 2))
    waves = np.arange(1, 13)
    sines = np.sin(np.pi * np.outer(axis, waves))
    amplitudes = np.random.default_rng().normal(size=(50, 12, 12)) / np.outer(waves, waves)**1.5
    np.save("snapshots.npy", (sines @ amplitudes @ sines.T).reshape(50, -1))
    matrix = h1_matrix(side)
    integers = np.r_[1211216, matrix.shape, matrix.nnz, np.diff(matrix.indptr), matrix.indices]
    Path("h1.petsc").write_bytes(
        integers.astype(">i4").tobytes() + matrix.data.astype(">f8").tobytes())
    Path("job.toml").write_text(JOB)


def design(settings: list[str], options: str = "") -> tuple[float, dict[str, tuple[int, float]]]:
    """The whole run's seconds, and the count and seconds of each logged event."""
    # CHOLMOD would start threads, which slow the baseline down.
    run = timed(["env", "OMP_THREAD_LIMIT=1", PROGRAM, "design", "job.toml", "-o", "out.h5",
                 "--force", *(f"--set={setting}" for setting in settings),
                 "--", "-log_view", ":log.txt", *options.split()])
    lines = [line.split() for line in Path("log.txt").read_text().splitlines()]
    return run.seconds, {words[0]: (int(words[1]), float(words[3]))
                         for words in lines if len(words) > 15 and words[1].isdigit()}


def baseline_seconds(events: dict[str, tuple[int, float]], *factorisation: str) -> float:
    solves, seconds = events["KSPSolve"]
    return sum(events[name][1] for name in factorisation) + SENSORS * seconds / solves


def main(size: str = "large") -> None:
    write_inputs(SIDES[size])
    _, events = design(["design.method=eta"], "-ksp_type preonly -pc_type cholesky "
                       "-pc_factor_mat_solver_type cholmod")
    petsc = baseline_seconds(events, "PCSetUp")
    print(f"{SIDES[size]**2} unknowns. PETSc factors and solves {SENSORS} times in {petsc:.3g} s.")
    header("sensors", "whole run, s", "over PETSc's", "own factor and solves, s", "over those",
           "solves", "mu")
    for name, settings in CASES.items():
        seconds, events = design(settings)
        own = baseline_seconds(events, "GramFactor")
        row(name, seconds, seconds / petsc, own, seconds / own, events["KSPSolve"][0],
            attribute(Path("out.h5"), "certificate", "mu"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(*sys.argv[1:])
