"""The command line, and the guards on the output."""

import os
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

from conftest import command_line
from runs import DESIGN_JOB, files, write_job

CLOUD_JOB = """
[dictionary]
file = "cloud.npy"
[space]
kind = "h1"
[subspace]
kind = "polynomial"
degree = 2
[design]
method = "eta"
points = 10
"""
DESIGN = ("design", "job.toml", "-o", "out.h5")


def save_cloud(seed):
    np.save("cloud.npy", np.random.default_rng(seed).uniform(-1, 1, (40000, 2)))


@pytest.fixture
def cloud(sonde):
    write_job(CLOUD_JOB)
    save_cloud(0)


def stamp(path):
    return os.stat(path).st_ino, os.stat(path).st_mtime_ns


@pytest.mark.parametrize("command", ["", "design", "certify", "fit", "study", "merge", "show"])
def test_help_has_examples_and_needs_no_mpi(sonde, monkeypatch, command):
    monkeypatch.setenv("OMPI_MCA_pml", "none-such")
    assert f"\n  sonde {command}" in sonde(*command.split(), "--help").stdout


@pytest.mark.parametrize("words, ranks, cause", [
    (["desing"], 2, 'found "desing"'),
    (["design", "job.toml"], 1, "-o OUT.h5"),
    (["design", "-o", "out.h5"], 1, "job file or --snapshots"),
    ([*DESIGN, "--colour"], 1, "--colour"),
    ([*DESIGN, "--set", "design.pionts=3"], 3, "design.points"),
    ([*DESIGN, "--set", "run.checkpoint=10"], 1, "run.checkpoint"),
    (["design", "job.toml", "-o", "nowhere/out.h5"], 2, "nowhere/out.h5: cannot write"),
    (["design", "job.toml", "-o", ".", "--force"], 1, "folder"),
    (["design", "job.toml", "-o", "./job.toml", "--force"], 1, "is an input"),
    (["design", "job.toml", "-o", "cloud.npy", "--force"], 2, "is an input"),
])
def test_a_mistake_is_named_once_and_writes_nothing(sonde, cloud, words, ranks, cause):
    message = sonde(*words, ranks=ranks, status=2).stderr
    assert message.count("sonde: ") == 1 and cause in message
    assert files() == ["cloud.npy", "job.toml"]


def test_results_record_their_origin(sonde, cloud):
    done = sonde("design", "--set", "seed=7", "job.toml", "--points", "12", "-o", "out.h5", ranks=2)
    assert done.stderr == ""
    with h5py.File("out.h5") as file:
        assert [file.attrs[name] for name in ("format_version", "seed", "ranks")] == [1, 7, 2]
        assert "points = 12" in file.attrs["job"] and '"10min"' in file.attrs["job"]
        assert sonde("--version").stdout.split() == ["sonde", file.attrs["version"]]
        assert file.attrs["summary"] == done.stdout.replace("\r\n", "\n")
        assert file["timing"].attrs["total"] >= file["timing"].attrs["select"]


def test_petsc_options_follow_two_dashes(sonde):
    write_job(DESIGN_JOB)
    assert sonde(*DESIGN, "--quiet", "--", "-log_view", ":log.txt").stdout == ""
    assert "Event" in Path("log.txt").read_text()


def test_a_finished_output_is_left_alone(sonde, cloud):
    first = sonde(*DESIGN)
    before = stamp("out.h5")
    write_job(CLOUD_JOB + "# A comment.\n[run]\nmemory = '1G'\n")
    os.utime("cloud.npy")
    assert sonde(*DESIGN, ranks=3).stdout.split() == first.stdout.split()
    assert stamp("out.h5") == before


def test_a_missed_target_stays_missed_on_a_second_run(sonde, cloud):
    sonde(*DESIGN, "--mu", "1.0001", status=3)
    assert "already holds" in sonde(*DESIGN, "--mu", "1.0001", status=3).stderr


def test_other_results_are_replaced_only_by_force(sonde, cloud):
    sonde(*DESIGN)
    before = stamp("out.h5")
    assert "--force" in sonde(*DESIGN, "--points", "11", status=2).stderr
    save_cloud(1)
    assert "other input" in sonde(*DESIGN, status=2).stderr
    assert stamp("out.h5") == before
    sonde(*DESIGN, "--force")
    assert stamp("out.h5") != before


def test_a_foreign_file_is_kept(sonde, cloud):
    Path("out.h5").write_text("a thesis")
    assert "--force" in sonde(*DESIGN, ranks=2, status=2).stderr
    assert Path("out.h5").read_text() == "a thesis"


def test_a_dry_run_writes_nothing(sonde, cloud):
    assert "#SBATCH" in sonde("design", "job.toml", "--dry-run").stdout
    assert files() == ["cloud.npy", "job.toml"]


def test_fit_follows_a_moved_dictionary_and_refuses_a_changed_one(sonde, cloud):
    sonde(*DESIGN)
    np.save("values.npy", np.ones((1, 10)))
    fit = ("fit", "out.h5", "--values", "values.npy", "-o", "field.h5")
    shutil.move("cloud.npy", "moved.npy")
    assert "is missing" in sonde(*fit, status=2).stderr
    save_cloud(1)
    assert "has changed" in sonde(*fit, ranks=2, status=2).stderr
    sonde(*fit, "--set", "dictionary.file=moved.npy")
    np.save("values.npy", np.zeros((1, 10)))
    assert "other input" in sonde(*fit, "--set", "dictionary.file=moved.npy", status=2).stderr


@pytest.mark.parametrize("ranks, kilobytes", [(1, 4), (1, 16), (1, 200), (2, 16), (2, 200)])
def test_a_full_disk_leaves_no_file(sonde, cloud, ranks, kilobytes):
    Path("disk").mkdir()
    mount = f"mount -t tmpfs -o size={kilobytes}k none disk"
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    if subprocess.run([*private, mount], capture_output=True).returncode != 0:
        pytest.skip("this user may not mount a small disk")
    sonde(*DESIGN)
    np.save("values.npy", np.ones((1, 10)))
    fit = command_line("fit", "out.h5", "--values", "values.npy", "-o", "disk/f.h5", ranks=ranks)
    script = f'{mount} && "$@"; echo "status $?, files:" $(ls -A disk)'
    done = subprocess.run([*private, script, "sh", *fit], capture_output=True, text=True,
                          timeout=120)
    assert done.stdout == "status 2, files:\n", done.stderr
    assert done.stderr.count("sonde: ") == 1 and "disk/f.h5" in done.stderr
