#!/usr/bin/env python3
"""Times repeated trials beside NumPy, each kind of study, merge, and each sampler, and measures
the median sample sizes and the default quadrature.

usage: bench_study.py [trials] [kinds] [samplers] [medians] [quadrature]      (by default all)
"""

import secrets
import sys
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np
from harness import attribute, baseline, header, row, sonde
from numpy.typing import NDArray


def write_job(folder: Path, text: str, space: str = "h1") -> Path:
    """`text` starts within [subspace]."""
    path = folder / "job.toml"
    path.write_text(
        f'seed = {secrets.randbelow(2**31)}\n[space]\nkind = "{space}"\n[subspace]\n{text}')
    return path


def sample_sizes(path: Path) -> NDArray[np.int64]:
    """The points until mu <= 2, as method x dimension x trial."""
    with h5py.File(path) as file:
        sizes: NDArray[np.int64] = (file["study/mu"][()] > 2).sum(axis=-1) + 1
    return sizes


def trials_beside_numpy(folder: Path) -> None:
    trials = 4000
    job = write_job(folder, f"""dimension = 20
        [dictionary]\ngenerate = "quadrature"\nsize = 1000\naxes = 1
        [study]\nmethods = ["sivs"]\nmax_points = 60\ntrials = {trials}\n""")
    numpy = baseline("sivs.py", 20, 60, 100)
    header("SIVS, d = 20, n = 60, 1000 nodes", "ms a trial", "times NumPy", "median size")
    row("NumPy", 1e3 * numpy["seconds"], 1, numpy["median_size"])
    for ranks in (1, 2):
        sonde("study", job, "-o", folder / "out.h5", ranks=ranks)
        seconds = attribute(folder / "out.h5", "timing", "select") / trials
        size = float(np.median(sample_sizes(folder / "out.h5")))
        row(f"sonde, ranks = {ranks}", 1e3 * seconds, numpy["seconds"] / seconds, size)
    # No sharing of trials can beat two programs that never wait for each other.
    halves = [folder / f"half{k}.h5" for k in range(2)]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda k: sonde("study", job, "--part", f"{k}/2", "-o", halves[k]), range(2)))
    seconds = max(attribute(half, "timing", "select") for half in halves) / trials
    size = float(np.median([sample_sizes(half) for half in halves]))
    row("sonde, two parts side by side", 1e3 * seconds, numpy["seconds"] / seconds, size)


def kinds_of_study(folder: Path) -> None:
    header("study", "d", "trials", "seconds, 2 parts", "seconds, merge", "MB")
    for kind in ("phase", "subsampling", "normalisers"):
        for dimension, trials in ((10, 100), (40, 400)):
            job = write_job(
                folder, f'dimension = {dimension}\n[study]\nkind = "{kind}"\ntrials = {trials}\n')
            parts = [folder / f"part{k}.h5" for k in range(2)]
            runs = [sonde("study", job, "--part", f"{k}/2", "-o", parts[k]) for k in range(2)]
            merge = sonde("merge", *parts, "-o", folder / "out.h5")
            row(kind, dimension, trials, sum(r.seconds for r in runs), merge.seconds,
                runs[0].peak_mb)


def samplers(folder: Path) -> None:
    header("100 points, D = 3, degree 5", "candidates", "seconds", "MB", "mu")
    methods = ("christoffel", "volume", "volume-rescaled", "sivs", "sivs-greedy")
    for method, sweeps in [(name, 0) for name in methods] + [("sivs", 1)]:
        for size in (10_000, 1_000_000):
            job = write_job(folder, f"""degree = 5
                [dictionary]\ngenerate = "uniform"\nsize = {size}\naxes = 3
                [design]\nmethod = "{method}"\npoints = 100\n{"gibbs_sweeps = 1" * sweeps}""")
            run = sonde("design", job, "-o", folder / "out.h5")
            row(method + ", one Gibbs sweep" * sweeps, size, run.seconds, run.peak_mb,
                float(attribute(folder / "out.h5", "certificate", "mu")))


def medians(folder: Path) -> None:
    methods = {"christoffel": 4, "volume": 11, "sivs": 3, "eta": 2}  # points a dimension
    header("space", "d", *methods)
    for space, dimensions in (("h1", (10, 20)), ("h10", (10, 20)), ("h1-gauss", (10, 15))):
        for d in dimensions:
            sizes = []
            for method, factor in methods.items():
                job = write_job(folder, f"""dimension = {d}\n[study]\nmethods = ["{method}"]
                    max_points = {factor * d}\ntrials = {1 if method == "eta" else 800}""", space)
                sonde("study", job, "-o", folder / "out.h5")
                sizes.append(float(np.median(sample_sizes(folder / "out.h5"))))
            row(space, d, *sizes)


def quadrature(folder: Path) -> None:
    """The change in the mean of 1 / mu at n = 3 d when the default grid doubles its nodes."""
    methods, trials = ["christoffel", "volume", "sivs"], 400
    header("space", "axes", "degree", "nodes", *[f"{name}, %" for name in methods])
    for space in ("h1", "h1-gauss"):
        for axes, degree in ((1, 19), (2, 4), (3, 3), (4, 2)):
            job = write_job(folder, f"""degree = {degree}\n[dictionary]\naxes = {axes}
                [study]\nmethods = {methods}\ntrials = {trials}""", space)
            default, doubled = folder / "default.h5", folder / "doubled.h5"
            sonde("study", job, "-o", default)
            nodes = tomllib.loads(attribute(default, "/", "job"))["dictionary"]["size"]
            sonde("study", job, "--set", f"dictionary.size={2 * nodes}", "-o", doubled)
            with h5py.File(default) as coarse, h5py.File(doubled) as fine:
                before, after = (1 / file["study/mu"][:, 0, :, -1] for file in (coarse, fine))
            change = 100 * (after - before) / before.mean(axis=1, keepdims=True)
            row(space, axes, degree, nodes,
                *[f"{c.mean():.1f} ± {c.std() / trials**0.5:.1f}" for c in change])


if __name__ == "__main__":
    PARTS = {"trials": trials_beside_numpy, "kinds": kinds_of_study, "samplers": samplers,
             "medians": medians, "quadrature": quadrature}
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[1:] or PARTS:
            PARTS[part](Path(scratch))
