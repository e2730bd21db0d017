"""What a small design adds to the start-up of a program that only starts and ends MPI."""

import statistics
import tempfile
from pathlib import Path

from harness import PROGRAM, header, row, sonde, timed

EMPTY_PROGRAM = "#include <mpi.h>\nint main(void) { MPI_Init(0, 0); return MPI_Finalize(); }\n"
JOB = """
seed = {seed}
dictionary = {{generate = "uniform", size = 1000, axes = 2}}
space = {{kind = "h1"}}
subspace = {{kind = "polynomial", degree = 3}}
design = {{method = "eta", points = 20}}
"""
REPEATS = 15


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "empty.c").write_text(EMPTY_PROGRAM)
        timed(["mpicc", "-O2", folder / "empty.c", "-o", folder / "empty"])
        header("ranks", "MPI alone, ms", "20 of 1000 points, ms", "added, ms",
               "loading libraries, ms")
        for ranks in 1, 2:
            launcher = ["mpirun", "-n", ranks] if ranks > 1 else []
            alone, whole, loading = [], [], []
            for seed in range(REPEATS):
                (folder / "job.toml").write_text(JOB.format(seed=seed))
                alone.append(timed([*launcher, folder / "empty"]).seconds)
                run = sonde("design", folder / "job.toml", "-o", folder / "out.h5", ranks=ranks)
                whole.append(run.seconds)
                loading.append(timed([PROGRAM, "--version"]).seconds)
            base, total, load = (round(1e3 * statistics.median(times))
                                 for times in (alone, whole, loading))
            row(ranks, base, total, total - base, load)


if __name__ == "__main__":
    main()
