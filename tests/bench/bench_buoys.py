#!/usr/bin/env python3
"""Buoys among the ocean cells of NOAA's ETOPO relief: time, memory, and the effect of landmarks.

usage: bench_buoys.py [small|large]
"""

import sys
import tempfile
import tomllib
from pathlib import Path

from harness import ROOT, attribute, header, row, sonde

DATA = Path("/usr/share/ferret-vis/data")
RELIEFS = {"small": "etopo20.cdf", "large": "etopo5.cdf"}


def compare(relief: str, method: str, folder: Path) -> None:
    """A design with the default landmarks, and with twice as many."""
    job = [ROOT / "jobs" / "buoys.toml", "--set", f"dictionary.file={DATA / relief}"]
    output, check = folder / "buoys.h5", folder / "check.h5"
    run = sonde("design", *job, "--set", f"design.method={method}", "-o", output, ranks=2)
    landmarks = tomllib.loads(attribute(output, "/", "job"))["subspace"]["landmarks"]
    job += ["--set", f"subspace.landmarks={2 * landmarks}"]
    sonde("certify", *job, "--design", output, "-o", check, ranks=2)
    same_points = attribute(check, "certificate", "mu")
    sonde("design", *job, "--set", f"design.method={method}", "-o", check, ranks=2)
    row(relief, attribute(output, "dictionary", "size"), method, run.seconds,
        attribute(output, "timing", "select"), run.peak_mb, landmarks,
        attribute(output, "certificate", "mu"), same_points, attribute(check, "certificate", "mu"))


def main() -> None:
    header("relief", "cells", "method", "seconds", "of which selection", "MB a rank", "landmarks",
           "mu", "doubled, same points", "doubled, new points")
    with tempfile.TemporaryDirectory() as folder:
        for size in sys.argv[1:] or RELIEFS:
            for method in "auto", "eta":
                compare(RELIEFS[size], method, Path(folder))


if __name__ == "__main__":
    main()
