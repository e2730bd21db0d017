"""How time, memory and traffic grow with the candidates and with the ranks.

usage: bench_scale.py [candidates|ranks]...
"""

import sys
import tempfile
from pathlib import Path

from harness import attribute, header, row, sonde

JOB = """
dictionary = {generate = "uniform", axes = 3}
space.kind = "h1"
subspace.degree = 5
design = {method = "eta", points = 100}
"""


def candidates(job: Path, output: Path) -> None:
    header("candidates on two ranks", "path", "passes", "select s", "ns a candidate",
           "MB a rank", "bytes a candidate over 150 MB")
    for size, path in [(10**6, "stored"), (10**6, "low-memory"), (10**7, "low-memory"),
                       (10**8, "low-memory")]:
        run = sonde("design", job, f"--set=dictionary.size={size}", f"--set=run.path={path}",
                    "-o", output, ranks=2)
        seconds = attribute(output, "timing", "select")
        row(f"{size:.0e}", path, attribute(output, "design", "passes"), seconds,
            seconds / size * 1e9, run.peak_mb, max(run.peak_mb - 150, 0) * 1e6 / (size / 2))


def ranks(job: Path, output: Path) -> None:
    header("ranks, 1e5 candidates each", "passes", "collectives", "a pass", "bytes", "a pass",
           "MB a rank")
    for count in (2, 8, 32):
        run = sonde("design", job, f"--set=dictionary.size={count * 10**5}", "-o", output,
                    ranks=count)
        passes, collectives, sent = (attribute(output, "design", name)
                                     for name in ("passes", "collectives", "bytes"))
        row(count, passes, collectives, round(collectives / passes), sent, round(sent / passes),
            run.peak_mb)


def main() -> None:
    parts = {part.__name__: part for part in (candidates, ranks)}
    with tempfile.TemporaryDirectory() as folder:
        job = Path(folder) / "job.toml"
        job.write_text(JOB)
        for name in sys.argv[1:] or parts:
            parts[name](job, job.with_suffix(".h5"))


if __name__ == "__main__":
    main()
