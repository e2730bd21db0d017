"""Times least-squares designs, fits and studies. With the argument `quality`, tabulates the
condition numbers that `auto` reaches."""

import math
import random
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np

from harness import ROOT, Run, attribute, baseline, header, row, sonde


def design(folder: Path, axes: int | None, degree: int, *keys: str, ranks: int = 1) -> Run:
    """With no `axes`, a dictionary gives them."""
    lines = [f"seed = {random.randrange(10**9)}", 'space.kind = "l2"',
             f"space.axes = {axes}" if axes else "", f"subspace.degree = {degree}", *keys]
    (folder / "job.toml").write_text("\n".join(lines))
    return sonde("design", folder / "job.toml", "-o", folder / "design.h5", ranks=ranks)


def condition(folder: Path) -> float:
    return float(attribute(folder / "design.h5", "certificate", "condition"))


def draw_and_fit(folder: Path) -> None:
    """NumPy's time leaves out Python's start, so `work` leaves out that of sonde and MPI."""
    header("axes", "d", "points", "ranks", "NumPy s", "work s", "ratio", "whole commands s",
           "leave-one-out s")
    for axes, degree, points in [(4, 6, 2000), (10, 4, 20000)]:
        numpy = baseline("least_squares.py", axes, degree, points)["seconds"]
        for ranks in (1, 2):
            keys = ('design.method = "christoffel"', f"design.points = {points}")
            whole = design(folder, axes, degree, *keys, ranks=ranks).seconds
            with h5py.File(folder / "design.h5") as file:
                np.save(folder / "values.npy", np.exp(file["design/points"][...].mean(axis=1)))
            fit = ("fit", folder / "design.h5", "--values", folder / "values.npy",
                   "-o", folder / "fit.h5")
            whole += sonde(*fit, "--set", "fit.leave_one_out=false", ranks=ranks).seconds
            work = sum(attribute(folder / f, "timing", "total") for f in ("design.h5", "fit.h5"))
            sonde(*fit, ranks=ranks)
            row(axes, math.comb(axes + degree, axes), points, ranks, numpy, work, numpy / work,
                whole, attribute(folder / "fit.h5", "timing", "leave_one_out"))


def methods(folder: Path) -> None:
    header("method, 4 axes", "d", "points", "s", "condition")
    for method in ("monte-carlo", "christoffel", "induced", "tail", "boosted", "volume-rescaled",
                   "bss", "pruning", "auto"):
        for degree in (3, 6):
            d = math.comb(4 + degree, 4)
            keys = (f'design.method = "{method}"', f"design.points = {2 * d}")
            row(method, d, 2 * d, design(folder, 4, degree, *keys).seconds, condition(folder))


def domains(folder: Path) -> None:
    header("ring, christoffel", "candidates", "d", "s", "MB")
    for size, degree in [(20_000, 10), (1_000_000, 20)]:
        np.save(folder / "cloud.npy", np.random.default_rng().uniform(-1, 1, (size, 2)))
        run = design(folder, None, degree, 'dictionary.file = "cloud.npy"',
                     'dictionary.where = "abs(x^2 + y^2 - 0.6) < 0.4"',
                     'design.method = "christoffel"', "design.points = 2000")
        row(f"degree {degree}", size, math.comb(degree + 2, 2), run.seconds, run.peak_mb)


def studies(folder: Path) -> None:
    header("study", "trials", "s")
    for name in ("convergence", "phase", "gradients"):
        for trials in (10, 100):
            run = sonde("study", ROOT / "jobs" / "least-squares" / f"{name}.toml",
                        "--set", f"study.trials={trials}", "-o", folder / "study.h5")
            row(name, trials, run.seconds)


def quality(folder: Path) -> None:
    dictionary = ('space.measure = "uniform"', 'dictionary.generate = "uniform"',
                  "dictionary.size = 100000")
    header("axes", "d", "dictionary, 1.5 d", "s", "free, 1.2 d", "s", "free, d", "s")
    for axes, degree in [(1, 199), (2, 18), (3, 8), (4, 6), (5, 4), (6, 4), (7, 3), (8, 3)]:
        d = math.comb(axes + degree, axes)
        cells: list[float] = []
        for share, keys in [(1.5, dictionary), (1.2, ()), (1, ())]:
            run = design(folder, axes, degree, f"design.points = {int(share * d)}", *keys)
            cells += [condition(folder), run.seconds]
        row(axes, d, *cells)


def main() -> None:
    tables = {f.__name__: f for f in (draw_and_fit, methods, domains, studies, quality)}
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or list(tables)[:-1]:
            tables[name](Path(folder))


if __name__ == "__main__":
    main()
