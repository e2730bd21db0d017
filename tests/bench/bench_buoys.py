#!/usr/bin/env python3
"""Buoys among the ocean cells of NOAA's ETOPO relief: time, memory, and the effect of landmarks."""

import argparse
import tempfile
import tomllib
from pathlib import Path

from harness import ROOT, attribute, header, row, sonde

DATA = Path("/usr/share/ferret-vis/data")
RELIEFS = {"small": "etopo20.cdf", "large": "etopo5.cdf"}


def compare(relief: str, memory: str | None, folder: Path) -> None:
    """A design with the default landmarks, and with twice as many."""
    job = [ROOT / "jobs" / "buoys.toml", "--set", f"dictionary.file={DATA / relief}"]
    job += ["--set", f"run.memory={memory}"] if memory else []
    output, check = folder / "buoys.h5", folder / "check.h5"
    run = sonde("design", *job, "-o", output, ranks=2)
    landmarks = tomllib.loads(attribute(output, "/", "job"))["subspace"]["landmarks"]
    job += ["--set", f"subspace.landmarks={2 * landmarks}"]
    sonde("certify", *job, "--design", output, "-o", check, ranks=2)
    same_points = attribute(check, "certificate", "mu")
    sonde("design", *job, "-o", check, ranks=2)
    row(relief, attribute(output, "dictionary", "size"), attribute(output, "design", "path"),
        run.seconds, attribute(output, "timing", "select"), run.peak_mb, landmarks,
        attribute(output, "certificate", "mu"), same_points, attribute(check, "certificate", "mu"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=RELIEFS, help="default: both")
    parser.add_argument("--memory", help="run.memory; without it the large size takes 8 GB")
    options = parser.parse_args()
    header("relief", "cells", "path", "seconds", "of which selection", "MB a rank", "landmarks",
           "mu", "doubled, same points", "doubled, new points")
    with tempfile.TemporaryDirectory() as folder:
        for size in [options.size] if options.size else RELIEFS:
            compare(RELIEFS[size], options.memory, Path(folder))


if __name__ == "__main__":
    main()
