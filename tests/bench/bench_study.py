#!/usr/bin/env python3
"""Times repeated trials beside NumPy, each kind of study, merge, and each sampler."""

import secrets
import tempfile
from pathlib import Path

import h5py
import numpy as np
from harness import attribute, baseline, header, row, sonde

POLYNOMIALS = '[space]\nkind = "h1"\n[subspace]\nkind = "polynomial"\n'


def write_job(folder: Path, text: str) -> Path:
    path = folder / "job.toml"
    path.write_text(f"seed = {secrets.randbelow(2**31)}\n{POLYNOMIALS}{text}")
    return path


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
        with h5py.File(folder / "out.h5") as file:
            size = float(np.median((file["study/mu"][0, 0] > 2).sum(axis=1) + 1))
        row(f"sonde, ranks = {ranks}", 1e3 * seconds, numpy["seconds"] / seconds, size)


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


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        trials_beside_numpy(Path(scratch))
        kinds_of_study(Path(scratch))
        samplers(Path(scratch))
