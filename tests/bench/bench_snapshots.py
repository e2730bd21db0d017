"""Sensors from snapshots: speed beside SciPy, or held-out errors on the user's files.

    bench_snapshots.py [--cells N]...       design and fit, at a small and a large size
    bench_snapshots.py [--points N]... [--holdout H] [--coordinates FILE] FILE[:VARIABLE]...
"""

import argparse
import json
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import scipy.linalg
from harness import attribute, baseline, header, row, sonde
from numpy.typing import NDArray

SNAPSHOTS = 200
SENSORS = 40
FIELDS = 1000
WIDTH = 500


def scipy_sensors(path: str) -> None:
    """The core of PySensors. Reading the file is not timed."""
    snapshots = np.load(path).reshape(SNAPSHOTS, -1)
    start = time.perf_counter()
    snapshots -= snapshots.mean(axis=0)
    svd = scipy.linalg.svd(snapshots.T, full_matrices=False, overwrite_a=True, check_finite=False)
    scipy.linalg.qr(svd[0][:, :SENSORS].T, mode="r", pivoting=True, check_finite=False)
    print(json.dumps(time.perf_counter() - start))


def random_waves(cells: int) -> NDArray[np.float64]:
    """Snapshots of 100 waves with a falling spectrum, and noise."""
    random = np.random.default_rng()
    x, y = np.linspace(0, 1, WIDTH), np.linspace(0, 1, cells // WIDTH)
    waves = np.empty((100, len(y) * WIDTH))
    for k, wave in enumerate(waves, start=1):
        a, b, c, d = random.normal(size=4) * [4 * k**0.5, 3, 4 * k**0.5, 3]
        wave[:] = np.outer(np.cos(a * y + b), np.cos(c * x + d)).ravel() / k
    snapshots: NDArray[np.float64] = random.normal(size=(SNAPSHOTS, len(waves))) @ waves
    for snapshot in snapshots:
        snapshot += 0.005 * random.standard_normal(len(snapshot))
    return snapshots.reshape(SNAPSHOTS, -1, WIDTH)


def plain_write_seconds(path: Path, size: int) -> float:
    piece = os.urandom(1 << 24)
    start = time.perf_counter()
    with path.open("wb") as file:
        for done in range(0, size, len(piece)):
            file.write(piece[: size - done])
        file.flush()
        os.fsync(file.fileno())
    seconds = time.perf_counter() - start
    path.unlink()
    return seconds


def time_fit(folder: Path) -> tuple[float, float]:
    """The seconds of the fit, and of writing as many bytes."""
    readings, fields = folder / "readings.npy", folder / "fields.h5"
    np.save(readings, np.random.default_rng().normal(size=(FIELDS, SENSORS)))
    run = sonde("fit", folder / "design.h5", "--values", readings, "-o", fields)
    size = fields.stat().st_size
    fields.unlink()
    return run.seconds, plain_write_seconds(fields, size)


def speed(folder: Path, sizes: list[int]) -> None:
    header("cells", "design s", "on 2 ranks s", "SciPy s", "time / SciPy's", "memory / snapshots'",
           f"fit of {FIELDS} s", "plain write s")
    path = folder / "snapshots.npy"
    design = ["design", "--snapshots", path, "--points", SENSORS, "-o", folder / "design.h5"]
    for cells in sizes:
        np.save(path, random_waves(cells))
        os.sync()
        theirs = baseline("bench_snapshots.py", "--scipy", path)
        one, two = sonde(*design), sonde(*design, ranks=2)
        memory = one.peak_mb * 1e6 / path.stat().st_size
        row(cells, one.seconds, two.seconds, theirs, one.seconds / theirs, memory,
            *time_fit(folder))


def errors(folder: Path, options: argparse.Namespace) -> None:
    header("data", "sensors", "error", "random sensors", "projection", "seconds")
    output = folder / "design.h5"
    for name in options.files:
        path, _, variable = name.partition(":")
        words = ["--snapshots", path, "--set", f"snapshots.holdout={options.holdout}"]
        words += ["--variable", *variable.split(",")] if variable else []
        words += ["--coordinates", options.coordinates] if options.coordinates else []
        for points in options.points or [10, 20, 40]:
            run = sonde("design", *words, "--points", points, "-o", output)
            names = ("error", "random_error", "projection_error")
            figures = [float(attribute(output, "validation", figure)) for figure in names]
            row(Path(name).name, points, *figures, run.seconds)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("files", nargs="*")
    parser.add_argument("--cells", type=int, action="append")
    parser.add_argument("--points", type=int, action="append")
    parser.add_argument("--holdout", default="0.2")
    parser.add_argument("--coordinates")
    parser.add_argument("--scipy", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.scipy:
        scipy_sensors(options.scipy)
        return
    with tempfile.TemporaryDirectory() as folder:
        if options.files:
            errors(Path(folder), options)
        else:
            speed(Path(folder), options.cells or [50_000, 500_000])


if __name__ == "__main__":
    main()
