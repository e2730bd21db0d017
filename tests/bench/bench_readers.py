"""Times each reader beside NumPy, h5py or netCDF4, and the writer beside a plain write of zeros.

usage: bench_readers.py [ROWS...]
"""

import os
import re
import sys
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import h5py
import netCDF4
import numpy as np
from harness import ONE_THREAD, header, row, sonde

RELIEF = Path("/usr/share/ferret-vis/data/etopo5.cdf")
FIELDS = 30
REPEATS = 3  # of which the fastest counts
CHEAP_DESIGN = """
[space]
kind = "matern"
length = {length}
[subspace]
kind = "eigen"
dimension = 2
[design]
method = "eta"
points = 4
"""
CHEAP_FIELDS = """
dictionary.file = "points.npy"
space.kind = "h1"
subspace.degree = 1
design = {method = "eta", points = 4}
"""


def logged(event: str, *arguments: object) -> float:
    """The seconds of one stage, from PETSc's log."""
    ONE_THREAD["PETSC_OPTIONS"] = "-log_view"
    logs = "".join(sonde(*arguments).stdout for _ in range(REPEATS))
    return min(map(float, re.findall(rf"^{event} +\S+ +\S+ +(\S+)", logs, re.MULTILINE)))


def read_seconds(dictionary: str, length: float = 1) -> float:
    Path("job.toml").write_text(f"[dictionary]\n{dictionary}" + CHEAP_DESIGN.format(length=length))
    return logged("SondeRead", "design", "job.toml", "-o", "design.h5")


def seconds(work: Callable[..., object], *arguments: object) -> float:
    return min(timeit.repeat(lambda: work(*arguments), number=1, repeat=REPEATS))


def save_points(rows: int) -> dict[str, Callable[[str], object]]:
    """Each file's name, and how Python would read it."""
    points = np.random.default_rng().uniform(-1, 1, (rows, 3))
    np.savetxt("points.csv", points, fmt="%.17g", delimiter=",", header="x,y,z", comments="")
    np.save("fortran-float32.npy", np.asfortranarray(points, dtype="f4"))
    np.save("points.npy", points)
    with h5py.File("points.h5", "w") as file:
        file["points"] = points
    with netCDF4.Dataset("classic.nc", "w", format="NETCDF3_CLASSIC") as classic:
        classic.createDimension("point", rows)
        classic.createDimension("axis", 3)
        classic.createVariable("points", "f8", ("point", "axis"))[:] = points
    return {
        "points.csv": lambda name: np.loadtxt(name, delimiter=",", skiprows=1),
        "fortran-float32.npy": lambda name: np.load(name).astype(float),
        "points.h5": lambda name: h5py.File(name)["points"][:],
        "classic.nc": lambda name: netCDF4.Dataset(name)["points"][:],
        "points.npy": np.load,
    }


def write_zeros(rows: int) -> None:
    with open("zeros", "wb") as file:
        for _ in range(FIELDS):
            file.write(bytes(8 * rows))
        file.flush()
        os.fsync(file.fileno())


def ocean_cells() -> object:
    with netCDF4.Dataset(RELIEF) as file:
        rows, cols = np.nonzero(file["ROSE"][:] < 0)
        return np.c_[file["ETOPO05_X"][:][cols], file["ETOPO05_Y"][:][rows]]


def main() -> None:
    header("file", "rows", "sonde, s", "Python, s")
    for rows in [int(float(word)) for word in sys.argv[1:]] or [100_000, 1_000_000]:
        for name, load in save_points(rows).items():
            row(f"read {name}", rows, read_seconds(f"file = '{name}'"), seconds(load, name))
        Path("job.toml").write_text(CHEAP_FIELDS)
        sonde("design", "job.toml", "-o", "design.h5")
        np.save("values.npy", np.random.default_rng().random((FIELDS, 4)))
        own = logged("SondeWrite", "fit", "design.h5", "--values", "values.npy", "-o", "fit.h5")
        row(f"compute, write and sync {FIELDS} fields", rows, own, seconds(write_zeros, rows))
    if RELIEF.exists():
        own = read_seconds(f"file = '{RELIEF}'\ngrid = 'ROSE'\nwhere = 'ROSE < 0'", length=5000)
        row("read the ocean of etopo5.cdf", 6_213_771, own, seconds(ocean_cells))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
