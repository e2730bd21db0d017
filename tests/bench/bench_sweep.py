"""Greedy selection and `auto`, beside greedy.py and SciPy's pivoted QR on the same fresh points.

usage: bench_sweep.py [headline|shapes|methods|small]...
"""

import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
from harness import attribute, baseline, header, row, sonde

REPEATS = 3


@dataclass
class Timing:
    select: float
    whole: float
    peak_mb: float
    passes: int
    mu: float
    picks: list[int]


@dataclass
class Cloud:
    folder: Path
    size: int
    axes: int
    grid: bool = False

    @property
    def file(self) -> Path:
        return self.folder / "cloud.h5"

    def __post_init__(self) -> None:
        if self.grid:
            side = np.linspace(-1, 1, round(self.size ** (1 / self.axes)))
            points = np.stack(np.meshgrid(*[side] * self.axes), axis=-1).reshape(-1, self.axes)
        else:
            points = np.random.default_rng().uniform(-1, 1, (self.size, self.axes))
        with h5py.File(self.file, "w") as file:
            file["points"] = points

    def design(self, *keys: str, ranks: int = 1, repeats: int = REPEATS) -> Timing:
        """The fastest of some runs."""
        job, output = self.folder / "job.toml", self.folder / "design.h5"
        job.write_text('dictionary.file = "cloud.h5"\nspace.kind = "h1"\ndesign.method = "eta"\n')
        timings = []
        for _ in range(repeats):
            run = sonde("design", job, *[f"--set={key}" for key in keys], "-o", output, ranks=ranks)
            with h5py.File(output) as file:
                picks = file["design/index"][:].tolist()
            timings.append(Timing(attribute(output, "timing", "select"), run.seconds, run.peak_mb,
                                  attribute(output, "design", "passes"),
                                  attribute(output, "certificate", "mu"), picks))
        return min(timings, key=lambda timing: timing.select)


def polynomial(degree: int, points: int) -> list[str]:
    return [f"subspace.degree={degree}", f"design.points={points}"]


def headline(folder: Path) -> None:
    cloud = Cloud(folder, 10**6, 3)
    runs = [baseline("greedy.py", cloud.file, 5, 100) for _ in range(2)]
    seconds = min(run["seconds"] for run in runs)
    header("1e6 points, D = 3, degree 5, 100 picks", "select s", "times NumPy", "command s",
           "times NumPy", "peak MB", "same picks")
    row("greedy.py", seconds, 1, "", "", "", "")
    for name, path, ranks in [("one core", "auto", 1), ("two ranks", "auto", 2),
                              ("one core, stored path", "stored", 1)]:
        own = cloud.design(*polynomial(5, 100), f"run.path={path}", ranks=ranks)
        row(name, own.select, seconds / own.select, own.whole, seconds / own.whole, own.peak_mb,
            own.picks == runs[0]["index"])


def shape_rows(folder: Path, cases: list[tuple[int, int, int, int, bool]]) -> None:
    header("N", "D", "degree", "n", "grid", "passes", "select s", "greedy.py s", "ratio")
    for size, axes, degree, points, grid in cases:
        cloud = Cloud(folder, size, axes, grid)
        own = cloud.design(*polynomial(degree, points), repeats=2)
        seconds = baseline("greedy.py", cloud.file, degree, points)["seconds"]
        row(f"{size:.0e}", axes, degree, points, grid, own.passes, own.select, seconds,
            seconds / own.select)


def small(folder: Path) -> None:
    shape_rows(folder, [(10**3, 2, 3, 20, False), (10**4, 2, 6, 50, False),
                        (10**5, 3, 5, 100, False)])


def shapes(folder: Path) -> None:
    shape_rows(folder, [(10**6, 1, 9, 20, False), (300_000, 1, 49, 100, False),
                        (300_000, 2, 9, 100, True), (300_000, 3, 5, 100, True),
                        (300_000, 6, 3, 150, False), (300_000, 10, 2, 100, False),
                        (30_000, 4, 8, 1000, False), (10**7, 2, 3, 20, False)])


def methods(folder: Path) -> None:
    cloud = Cloud(folder, 10**6, 3)
    header("1e6 points, D = 3, d = 56, 100 picks", "select s", "times eta", "mu", "peak MB")
    eta = cloud.design(*polynomial(5, 100), repeats=2)
    for method in ["eta", "logdet", "worst-case", "auto"]:
        own = cloud.design(*polynomial(5, 100), f"design.method={method}", repeats=2)
        row(method, own.select, own.select / eta.select, own.mu, own.peak_mb)
    radial = ["subspace.dimension=56", "space.length=0.7"]
    for space, keys in [("h10", ["subspace.degree=5"]), ("h1-gauss", ["subspace.degree=5"]),
                        ("matern", radial), ("gaussian", radial)]:
        own = cloud.design(f"space.kind={space}", "design.points=100", *keys, repeats=2)
        row(f"eta in {space}", own.select, own.select / eta.select, own.mu, own.peak_mb)

    header("56 picks", "logdet s", "pivoted QR s", "ratio")
    own = cloud.design(*polynomial(5, 56), "design.method=logdet")
    seconds = baseline("pivoted_qr.py", cloud.file, 5)["seconds"]
    row("1e6 points", own.select, seconds, seconds / own.select)


def main() -> None:
    parts = {part.__name__: part for part in (headline, small, shapes, methods)}
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or parts:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
