"""The sweep beside the plain NumPy program, through the command line."""

import json
import subprocess
import sys

import h5py
import numpy as np
import pytest

from conftest import ROOT


@pytest.mark.parametrize("axes, degree, ranks, path",
                         [(3, 3, 1, "stored"), (2, 5, 2, "low-memory")])
def test_eta_picks_what_numpy_picks(sonde, tmp_path, axes, degree, ranks, path):
    with h5py.File("cloud.h5", "w") as file:
        file["points"] = np.random.default_rng(axes).uniform(-1, 1, (15_000, axes))
    (tmp_path / "job.toml").write_text(
        f'dictionary.file = "cloud.h5"\nspace.kind = "h1"\nsubspace.degree = {degree}\n'
        f'design = {{method = "eta", points = 40}}\nrun.path = "{path}"\n')
    sonde("design", "job.toml", "-o", "out.h5", ranks=ranks)
    script = ROOT / "tests" / "bench" / "greedy.py"
    expected = json.loads(
        subprocess.check_output([sys.executable, script, "cloud.h5", str(degree), "40"]))
    with h5py.File("out.h5") as file:
        assert file["design/index"][:].tolist() == expected["index"]
        assert file["certificate"].attrs["mu"] == pytest.approx(expected["mu"], rel=1e-8)
        assert file["design"].attrs["path"] == path
        assert file["design"].attrs["passes"] < 25
