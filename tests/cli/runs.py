"""Small jobs, and ways to interrupt and compare their runs."""

import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np

from conftest import command_line

DESIGN_JOB = """
[dictionary]
generate = "uniform"
size = 6000
axes = 2
[space]
kind = "h1"
[subspace]
kind = "polynomial"
degree = 4
[design]
method = "eta"
points = 60
"""

STUDY_JOB = """
[space]
kind = "h1"
[subspace]
kind = "polynomial"
[study]
kind = "phase"
methods = ["christoffel", "sivs"]
dimensions = [3, 5]
max_points = 12
trials = 24
"""

# The signal stays pending across exec, and arrives as soon as sonde is ready for it.
SIGNAL_THEN_RUN = """
import os, signal, sys
number = getattr(signal, sys.argv[1])
signal.pthread_sigmask(signal.SIG_BLOCK, [number])
os.kill(os.getpid(), number)
os.execv(sys.argv[2], sys.argv[2:])
"""


def run(*words):
    done = subprocess.run(words, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def write_job(text, name="job.toml"):
    Path(name).write_text(text)
    return name


def signalled_command(name, *arguments, ranks=1):
    """The command line of a run that gets the signal `name` before its work starts."""
    words = command_line(*arguments, ranks=ranks)
    program = len(words) - len(arguments) - 1
    return [*words[:program], sys.executable, "-Sc", SIGNAL_THEN_RUN, name, *words[program:]]


def datasets(path):
    found = {}

    def keep(name, item):
        if isinstance(item, h5py.Dataset):
            found[name] = item[()]

    with h5py.File(path) as file:
        file.visititems(keep)
    return found


def assert_same_results(path, reference):
    found, expected = datasets(path), datasets(reference)
    assert expected and found.keys() == expected.keys()
    for name, values in expected.items():
        if values.dtype.kind == "f":
            np.testing.assert_allclose(found[name], values, rtol=1e-9, err_msg=name)
        else:
            np.testing.assert_array_equal(found[name], values, err_msg=name)


def files(folder="."):
    return sorted(path.name for path in Path(folder).iterdir())
