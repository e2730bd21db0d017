"""Times sonde fit beside the same fit in NumPy, and beside writing as many bytes."""

import os
import sys
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
from harness import attribute, baseline, header, row, sonde

JOB = """
dictionary = {{file = "cloud.npy"}}
space = {{kind = "h1"}}
subspace = {{kind = "polynomial", degree = 5}}
design = {{method = "eta", points = {points}}}
"""
POINTS = 100
SIZES = {"small": 20_000, "large": 2_000_000}


def raw_write_seconds(path: Path, size: int) -> float:
    block = os.urandom(1 << 22)
    start = time.perf_counter()
    with open(path, "wb") as file:
        for begin in range(0, size, len(block)):
            file.write(block[:size - begin])
        os.fsync(file.fileno())
    seconds = time.perf_counter() - start
    path.unlink()
    return seconds


def fastest_fit(words: list[object], output: Path, ranks: int) -> tuple[float, float]:
    """Seconds and MB, of two runs. As for NumPy, the program's start-up does not count."""
    runs = []
    for _ in range(2):
        megabytes = sonde(*words, ranks=ranks).peak_mb
        runs.append((float(attribute(output, "timing", "total")), megabytes))
    return min(runs)


def time_size(folder: Path, places: int) -> None:
    rng = np.random.default_rng()
    np.save(folder / "cloud.npy", rng.uniform(-1, 1, (places, 3)))
    (folder / "job.toml").write_text(JOB.format(points=POINTS))
    design, values, output = folder / "design.h5", folder / "values.npy", folder / "fit.h5"
    sonde("design", folder / "job.toml", "-o", design)
    cases: list[tuple[str, int, float, list[str]]] = [
        ("PBDW", 1, 0, []),
        ("PBDW", 32, 0, []),
        ("projection", 1, 0, ["--estimator", "projection"]),
        ("PBDW, noise", 1, 0, ["--set", "space.noise=0.01"]),
        ("PBDW, 3% gaps", 32, 0.03, []),
    ]
    for name, fields, gaps, options in cases:
        readings = rng.standard_normal((fields, POINTS))
        np.save(values, np.where(rng.random(readings.shape) < gaps, np.nan, readings))
        words: list[object] = ["fit", design, "--values", values, "-o", output, *options]
        two, _ = fastest_fit(words, output, ranks=2)
        one, megabytes = fastest_fit(words, output, ranks=1)
        compared: list[object] = ["", ""]
        if name == "PBDW":
            seconds = min(baseline("pbdw.py", folder)["seconds"] for _ in range(2))
            with h5py.File(output) as ours, h5py.File(folder / "numpy.h5") as theirs:
                for array in ("field", "error_map"):
                    np.testing.assert_allclose(ours["fit"][array][..., ::97],
                                               theirs[array][..., ::97], atol=1e-5)
            compared = [seconds, seconds / one]
        raw = raw_write_seconds(folder / "raw", output.stat().st_size)
        row(name, places, fields, one, two, megabytes, raw, *compared)


def main() -> None:
    header("fit, n = 100, d = 56", "places", "fields", "1 rank, s", "2 ranks, s", "MB",
           "writing alone, s", "NumPy, s", "ratio")
    for name in sys.argv[1:] or SIZES:
        with tempfile.TemporaryDirectory() as folder:
            time_size(Path(folder), SIZES[name])


if __name__ == "__main__":
    main()
