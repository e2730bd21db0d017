"""What the benchmarks share: timing a command, and printing a table."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
PROGRAM = Path(os.environ.get("SONDE", ROOT / "build" / "sonde")).resolve()
# Open MPI's isolated runs all name their session folder alike, and remove each other's.
MPI_FOLDER = tempfile.TemporaryDirectory()
ONE_THREAD = {**os.environ, "OPENBLAS_NUM_THREADS": "1",
              "OMPI_MCA_orte_tmpdir_base": MPI_FOLDER.name}


@dataclass
class Run:
    seconds: float
    peak_mb: float  # of the largest process
    stdout: str


def timed(words: Sequence[object], allowed: Sequence[int] = (0,)) -> Run:
    with tempfile.NamedTemporaryFile("r") as usage:
        measured = ["time", "--quiet", "--format=%M", f"--output={usage.name}", *map(str, words)]
        start = time.perf_counter()
        done = subprocess.run(measured, capture_output=True, text=True, env=ONE_THREAD, check=False)
        seconds = time.perf_counter() - start
        if done.returncode not in allowed:
            sys.exit(f"{' '.join(map(str, words))}\n{done.stdout}{done.stderr}")
        return Run(seconds, int(usage.read()) * 1024 / 1e6, done.stdout)


def sonde(*arguments: object, ranks: int = 1) -> Run:
    """Runs the program and replaces its output. A missed target still counts as a run."""
    launcher = ["mpirun", "-n", ranks] if ranks > 1 else []
    return timed([*launcher, PROGRAM, *arguments, "--force"], allowed=(0, 3))


def baseline(script: str, *arguments: object) -> Any:
    """The JSON that a script of this folder prints."""
    return json.loads(timed([sys.executable, HERE / script, *arguments]).stdout)


def attribute(path: Path, group: str, name: str) -> Any:
    with h5py.File(path) as file:
        return file[group].attrs[name]


def row(*cells: object) -> None:
    texts = [f"{c:.4g}" if isinstance(c, float) else str(c) for c in cells]
    print("| " + " | ".join(texts) + " |", flush=True)


def header(*titles: str) -> None:
    print()
    row(*titles)
    row(*["---"] * len(titles))
