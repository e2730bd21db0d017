"""Runs that are stopped or killed go on, on any rank count, to the results of an unbroken run."""

import contextlib
import random
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from conftest import command_line
from runs import (DESIGN_JOB, STUDY_JOB, assert_same_results, files, signalled_command,
                  write_job)

AUTO_JOB = DESIGN_JOB.replace('"eta"', '"auto"').replace("points = 60", "points = 20\neffort = 0.2")
RUNS = {
    "greedy": ("design", DESIGN_JOB),
    "exchange": ("design", AUTO_JOB),
    "study": ("study", STUDY_JOB),
}
OTHER_DESIGNS = {
    "sampler": DESIGN_JOB.replace('"eta"', '"sivs"'),
    "constrained": DESIGN_JOB + "[constraints]\nspacing = 0.1\nfixed = [3, 4]\n",
    "least squares": """
        space = {kind = "l2", measure = ["uniform", "uniform", "uniform"]}
        subspace = {kind = "polynomial", degree = 4}
        design = {points = 60}
    """,
    "snapshots": """
        snapshots = {file = "/usr/share/ferret-vis/data/coads_climatology.cdf", variable = "SST"}
        design = {points = 8}
    """,
}


def stop_at_once(*arguments, name="SIGUSR1", ranks=1):
    done = subprocess.run(signalled_command(name, *arguments, ranks=ranks), capture_output=True,
                          text=True, timeout=120)
    assert done.returncode == 75, done.stderr
    assert done.stderr.count("sonde: stopped") == 1


def signal_while_writing(arguments, ranks, number, writes):
    """Signals the ranks during about the given write of a checkpoint or of the results."""
    words = command_line(*arguments, "--set", "run.checkpoint=0s", ranks=ranks)
    seen = set(Path().glob("*.partial-*"))
    with psutil.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        was_writing = False
        while writes > 0 and run.poll() is None:
            is_writing = bool(set(Path().glob("*.partial-*")) - seen)
            writes -= is_writing and not was_writing
            was_writing = is_writing
            time.sleep(0.0005)
        with contextlib.suppress(psutil.NoSuchProcess):
            for rank in run.children() if ranks > 1 else [run]:
                rank.send_signal(number)
        run.wait(timeout=120)


@pytest.mark.parametrize("kind", RUNS)
def test_an_interrupted_run_ends_like_an_unbroken_one(sonde, kind):
    command, text = RUNS[kind]
    arguments = (command, write_job(text), "-o", "out.h5")
    sonde(command, "job.toml", "-o", "unbroken.h5")

    stop_at_once(*arguments, name="SIGTERM", ranks=2)
    assert files() == ["job.toml", "out.h5.ckpt", "unbroken.h5"]
    chance = random.Random(kind)
    for ranks, number in [(1, signal.SIGKILL), (3, signal.SIGTERM), (2, signal.SIGKILL)]:
        signal_while_writing(arguments, ranks, number, writes=chance.randint(1, 3))
        if Path("out.h5").exists():
            assert_same_results("out.h5", "unbroken.h5")
        assert len(list(Path().glob("*.partial-*"))) <= 1

    sonde(*arguments, ranks=3)
    assert_same_results("out.h5", "unbroken.h5")
    assert files() == ["job.toml", "out.h5", "unbroken.h5"]


@pytest.mark.parametrize("kind", OTHER_DESIGNS)
def test_every_family_of_designs_resumes(sonde, kind):
    arguments = ("design", write_job(OTHER_DESIGNS[kind]), "-o", "out.h5")
    sonde("design", "job.toml", "-o", "unbroken.h5")
    stop_at_once(*arguments)
    stop_at_once(*arguments, ranks=2)
    assert "resuming" in sonde(*arguments).stderr
    assert_same_results("out.h5", "unbroken.h5")


def test_a_run_that_is_always_stopped_still_advances(sonde):
    arguments = ("design", write_job(DESIGN_JOB), "--points", "6", "-o", "out.h5")
    stop_at_once(*arguments)
    words = signalled_command("SIGUSR1", *arguments)
    assert any(subprocess.run(words, capture_output=True).returncode == 0 for _ in range(8))


def test_a_checkpoint_serves_only_its_own_job_and_input(sonde):
    points = np.random.default_rng(0).uniform(-1, 1, (5000, 2))
    np.save("cloud.npy", points)
    text = '[dictionary]\nfile = "cloud.npy"\n' + DESIGN_JOB[DESIGN_JOB.index("[space]"):]
    arguments = ("design", write_job(text), "-o", "out.h5")
    stop_at_once(*arguments)
    saved = Path("out.h5.ckpt").read_bytes()

    assert "another job" in sonde(*arguments, "--points", "50", ranks=2, status=2).stderr
    shutil.copy("cloud.npy", "staged.npy")
    np.save("cloud.npy", points[::-1])
    assert "other input" in sonde(*arguments, status=2).stderr
    assert "resuming" in sonde(*arguments, "--set", "dictionary.file=staged.npy").stderr

    Path("out.h5").unlink()
    Path("out.h5.ckpt").write_bytes(saved[:len(saved) // 2])
    assert "out.h5.ckpt" in sonde(*arguments, status=2).stderr
    assert "resuming" not in sonde(*arguments, "--force").stderr
    assert not Path("out.h5.ckpt").exists()
