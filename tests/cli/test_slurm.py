"""The scripts of jobs/slurm, on a one-node Slurm that listens on loopback only."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import h5py
import pytest

from conftest import PROGRAM, ROOT
from runs import DESIGN_JOB, STUDY_JOB, assert_same_results, files, run, write_job

CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={folder}/socket,cred_expire=5
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=8192
PartitionName=test Nodes=ALL
"""
HOST = socket.gethostname().split(".")[0]
LAUNCHERS = ["srun --mpi=pmix", "mpirun"]

# Stands before sonde on PATH, so that a job's first run cannot finish before it is warned.
AWAIT_WARNING = f"""#!{sys.executable} -S
import os, signal, sys
if "SLURM_RESTART_COUNT" not in os.environ:
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    open(f"waiting-{{os.getpid()}}", "w").close()
    signal.sigwait([signal.SIGUSR1])
    os.kill(os.getpid(), signal.SIGUSR1)
os.execv({str(PROGRAM)!r}, sys.argv)
"""


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not (value := condition()):
        logs = [*Path().glob("*.out"), *Path().glob("*/*.log")]
        assert time.monotonic() < deadline, "".join(log.read_text() for log in logs)
        time.sleep(0.05)
    return value


def wait_for_empty_queue():
    wait_until(lambda: not run("squeue", "--noheader"))


def free_ports():
    with socket.socket() as first, socket.socket() as second:
        for listener in first, second:
            listener.bind(("127.0.0.1", 0))
        return first.getsockname()[1], second.getsockname()[1]


def obstacle():
    if os.geteuid() != 0:
        return "only root can start Slurm"
    if not all(map(shutil.which, ["munged", "slurmctld", "slurmd", "sbatch"])):
        return "Slurm is not installed"
    with contextlib.suppress(socket.gaierror):
        if socket.gethostbyname(HOST).startswith("127."):
            return None
    return "Slurm binds to the host name's address, which is not on loopback here"


@contextlib.contextmanager
def daemon(folder, *words):
    with open(folder / f"{words[0]}.log", "w") as log, \
            subprocess.Popen(words, stdout=log, stderr=log, cwd=folder) as process:
        try:
            yield
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def slurm():
    if reason := obstacle():
        (pytest.fail if os.environ.get("SONDE_REQUIRE_SLURM") else pytest.skip)(reason)
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)
        settings = folder / "slurm.conf"
        settings.write_text(CONFIGURATION.format(host=HOST, ports=free_ports(), folder=folder))
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setenv("SLURM_CONF", str(settings))
        patch.setenv("PATH", str(PROGRAM.parent), prepend=os.pathsep)

        run("mungekey", "--keyfile", folder / "key")
        stack.enter_context(daemon(
            folder, "munged", "--foreground", f"--socket={folder}/socket",
            *(f"--{name}-file={folder}/{name}" for name in ("key", "pid", "seed"))))
        wait_until((folder / "socket").exists)
        stack.enter_context(daemon(folder, "slurmctld", "-D"))
        stack.enter_context(daemon(folder, "slurmd", "-D"))
        wait_until(lambda: "idle" in run("sinfo"))
        yield
        run("scancel", "--partition=test")
        wait_for_empty_queue()


@pytest.fixture(params=LAUNCHERS)
def scripts(slurm, sonde, monkeypatch, request):
    """Copies of the scripts, edited as their users must."""
    if request.param != LAUNCHERS[0]:
        monkeypatch.setenv("SONDE_LAUNCHER", request.param)
    for script in (ROOT / "jobs" / "slurm").iterdir():
        copy = Path(shutil.copy(script, "."))
        copy.write_text(copy.read_text().replace("=ACCOUNT", "=us").replace("=PARTITION", "=test"))


def test_a_design(scripts, sonde):
    sonde("design", write_job(DESIGN_JOB), "-o", "alone.h5")
    run("sbatch", "--ntasks=2", "design.sbatch", "job.toml", "-o", "my design.h5")
    wait_for_empty_queue()
    assert_same_results("my design.h5", "alone.h5")
    with h5py.File("my design.h5") as file:
        assert file.attrs["ranks"] == 2


def test_a_study_whose_missing_part_is_submitted_later(scripts, sonde):
    sonde("study", write_job(STUDY_JOB), "-o", "whole.h5")
    submit = ("./study.sh", "job.toml", "study.h5", "3", "--ntasks=2")
    run(*submit, "--array=0,2")
    wait_for_empty_queue()
    assert "missing" in Path("study-parts/merge.log").read_text()
    assert "study.h5" not in files()
    run(*submit, "--array=1-2")
    wait_for_empty_queue()
    assert "already holds" in Path("study-parts/2.log").read_text()
    assert_same_results("study.h5", "whole.h5")


def test_a_job_requeues_itself_when_warned(scripts, sonde, monkeypatch):
    sonde("design", write_job(DESIGN_JOB), "-o", "unbroken.h5")
    Path("sonde").write_text(AWAIT_WARNING)
    Path("sonde").chmod(0o755)
    monkeypatch.setenv("PATH", os.getcwd(), prepend=os.pathsep)
    job = run("sbatch", "--parsable", "--ntasks=2", "--output=job.out", "requeue.sbatch",
              "design", "job.toml", "-o", "out.h5").strip()
    wait_until(lambda: len(list(Path().glob("waiting-*"))) == 2)
    run("scancel", "--batch", "--signal=USR1", job)
    wait_until(lambda: "PD" in run("squeue", "--noheader", "--format=%t"))
    assert "out.h5.ckpt" in files() and "out.h5" not in files()

    # Slurm would hold the job for a while.
    run("scontrol", "update", f"JobId={job}", "StartTime=now+1")
    wait_for_empty_queue()
    assert "resuming" in Path("job.out").read_text()
    assert_same_results("out.h5", "unbroken.h5")
