"""Runs the built program as a user would. SONDE names it; the default is build/sonde."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("SONDE", ROOT / "build" / "sonde")).resolve()


def pytest_configure(config):
    config.addinivalue_line("markers", "heavy: computes too much to repeat under the sanitizers")


def command_line(*arguments, ranks=1):
    launcher = ["mpirun", "-n", str(ranks)] if ranks > 1 else []
    return [*launcher, str(PROGRAM), *map(str, arguments)]


@pytest.fixture(scope="session", autouse=True)
def own_mpi_folder(tmp_path_factory):
    """Open MPI's isolated runs all name their session folder alike, and remove each other's."""
    os.environ["OMPI_MCA_orte_tmpdir_base"] = str(tmp_path_factory.mktemp("mpi"))


@pytest.fixture
def sonde(tmp_path, monkeypatch):
    """sonde(*arguments, ranks=1, status=0) runs in a scratch folder, and checks the exit status."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, ranks=1, status=0):
        words = command_line(*arguments, ranks=ranks)
        done = subprocess.run(words, capture_output=True, text=True, timeout=300, check=False)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run
