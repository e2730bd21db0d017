"""The Debian package and `cmake --install`, used from outside the checkout."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from conftest import PROGRAM, ROOT
from runs import run

BUILD = PROGRAM.parent


def contents(prefix):
    return sorted(str(path.relative_to(prefix)) for path in prefix.rglob("*"))


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    """The .deb, and the prefix that it unpacks to."""
    folder = tmp_path_factory.mktemp("package")
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder)
    [deb] = folder.glob("sonde_*.deb")
    run("dpkg-deb", "--extract", deb, folder / "root")
    return deb, folder / "root" / "usr"


def test_the_package_names_what_it_needs(package):
    needs = run("dpkg-deb", "--field", package[0], "Depends")
    for name in "libpetsc", "libslepc", "libhdf5-openmpi", "openmpi-bin", "python3-h5py":
        assert name in needs


def test_cmake_installs_what_the_package_holds(package, tmp_path):
    run("cmake", "--install", BUILD, "--prefix", tmp_path)
    assert contents(tmp_path) == contents(package[1])
    assert str(tmp_path) in run("ldd", tmp_path / "bin" / "sonde")


def test_nothing_installed_leads_back_to_the_checkout(package):
    prefix = package[1]
    for path in prefix.rglob("*"):
        assert path.resolve().is_relative_to(prefix)
    for path in prefix.rglob("*.cmake"):
        assert not re.search(f'[";]({re.escape(str(ROOT))})/', path.read_text())
    assert f"=> {BUILD}/" not in run("ldd", prefix / "bin" / "sonde")


def test_the_main_job_runs_from_the_package(package, tmp_path, monkeypatch):
    prefix = package[1]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(prefix / "bin"), prepend=os.pathsep)
    assert "mu" in run("sonde", "design", prefix / "share/sonde/jobs/buoys.toml", "-o", "buoys.h5")
    run("sonde-plot", "buoys.h5", "-o", "buoys.png")
    assert Path("buoys.png").read_bytes().startswith(b"\x89PNG")


def test_a_project_finds_the_library_and_builds_the_example(package, tmp_path):
    prefix = package[1]
    source = shutil.copytree(prefix / "share/sonde/jobs/library", tmp_path / "rod")
    assert len((source / "rod.cpp").read_text().splitlines()) < 60
    run("cmake", "-S", source, "-B", tmp_path / "build", "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path / "build")
    alone = run(tmp_path / "build" / "rod")
    assert 1 < float(re.search(r"mu = (\S+)", alone)[1]) <= 1.2
    assert run("mpirun", "-n", "3", tmp_path / "build" / "rod") == alone


def test_a_wrong_petsc_dir_is_named(tmp_path):
    done = subprocess.run(["cmake", "-S", ROOT, "-B", tmp_path, "-GNinja"], capture_output=True,
                          text=True, env={**os.environ, "PETSC_DIR": str(tmp_path)})
    assert done.returncode != 0 and "PETSC_DIR is" in done.stderr
