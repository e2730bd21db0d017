"""What `auto` gains over the greedy rules: mu at n = d, and the points that mu <= 2 takes."""

import tempfile
from pathlib import Path

import h5py
import numpy as np
from harness import attribute, header, row, sonde


def grid(*sides: int) -> str:
    return f'dictionary = {{generate = "grid", size = {list(sides)}}}\n'


def cloud(size: int, axes: int) -> str:
    seed = np.random.default_rng().integers(10**6)
    return f'seed = {seed}\ndictionary = {{generate = "uniform", size = {size}, axes = {axes}}}\n'


def polynomials(space: str, degree: int) -> str:
    return f'space.kind = "{space}"\nsubspace.degree = {degree}\n'


def eigenfunctions(space: str, dimension: int) -> str:
    return f'space = {{kind = "{space}", length = 0.5}}\nsubspace.dimension = {dimension}\n'


EXTREMA = 'dictionary.file = "extrema.npy"\n'
PROBLEMS = [
    ("h1, 2000 Chebyshev extrema", 20, EXTREMA + polynomials("h1", 19)),
    ("h1, 2000 Chebyshev extrema", 50, EXTREMA + polynomials("h1", 49)),
    ("h1, 65² grid", 28, grid(65, 65) + polynomials("h1", 6)),
    ("h1, 17³ grid", 35, grid(17, 17, 17) + polynomials("h1", 4)),
    ("h10, 1e5 random, D = 2", 45, cloud(10**5, 2) + polynomials("h10", 8)),
    ("h1, 1e5 random, D = 5", 56, cloud(10**5, 5) + polynomials("h1", 3)),
    ("matern, 1e5 random, D = 2", 40, cloud(10**5, 2) + eigenfunctions("matern", 40)),
    ("gaussian, 2e4 random, D = 3", 60, cloud(20_000, 3) + eigenfunctions("gaussian", 60)),
]


def design(job: Path, method: str, target: str) -> tuple[float, int, float]:
    """mu, points and seconds."""
    output = job.with_suffix(".h5")
    sonde("design", job, f"--set=design.method={method}", f"--set=design.{target}", "-o", output)
    with h5py.File(output) as file:
        points = len(file["design/index"])
    return attribute(output, "certificate", "mu"), points, attribute(output, "timing", "select")


def main() -> None:
    header("problem", "d", "μ at n = d: eta", "logdet", "auto", "s",
           "n for μ ≤ 2: eta", "auto", "s")
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder) / "extrema.npy", np.cos(np.pi * np.arange(2000) / 1999)[:, None])
        job = Path(folder) / "job.toml"
        for name, dimension, text in PROBLEMS:
            job.write_text(text)
            square = [design(job, m, f"points={dimension}") for m in ("eta", "logdet", "auto")]
            fewest = [design(job, m, "mu=2") for m in ("eta", "auto")]
            row(name, dimension, *[run[0] for run in square], square[-1][2],
                *[run[1] for run in fewest], fewest[-1][2])


if __name__ == "__main__":
    main()
