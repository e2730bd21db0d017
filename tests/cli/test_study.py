"""Samplers, `sonde study` and `sonde merge`, as users run them."""

import os
import shutil
import signal
import subprocess
import time
import tomllib
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray
from conftest import PROGRAM, ROOT, command_line

JOB = """
[space]
kind = "h1"
[subspace]
kind = "polynomial"
[study]
dimensions = [3, 5]
max_points = 12
trials = 7
"""
DESIGN = """
[space]
kind = "h1"
[subspace]
kind = "polynomial"
degree = 5
"""


@pytest.fixture(autouse=True)
def jobs(tmp_path):
    (tmp_path / "job.toml").write_text(JOB)
    (tmp_path / "design.toml").write_text(DESIGN)


def settings(**keys):
    """study__kind="phase" becomes --set study.kind='phase'."""
    return [w for k, v in keys.items() for w in ("--set", f"{k.replace('__', '.')}={v!r}")]


def read(path, name="/study/mu"):
    with h5py.File(path) as file:
        return file[name][()]


def median_sizes(mu):
    return np.median((mu > 2).sum(axis=-1) + 1, axis=-1)


# From an independent NumPy program on 2000 nodes: Christoffel, volume, SIVS and greedy.
MEDIANS = {
    "h1": {10: (25, 40, 14, 10), 20: (56, 180, 31, 22)},
    "h10": {10: (24, 28, 14, 10), 20: (55, 105, 31, 22)},
    "h1-gauss": {10: (24, 30, 14, 10), 15: (40, 45, 23, 17)},
}
# That program's h1-gauss kernel has the paper's constant, sqrt(pi / 2) for pi / 2. No law of a
# sampler depends on it, but every mu is too small by this factor.
FLATTERY = {"h1": 1, "h10": 1, "h1-gauss": (np.pi / 2) ** 0.25}
SUBSAMPLED = {
    "h1": (1.77, 1.36, 1.29, 1.26, 1.23, 1.13),
    "h10": (1.89, 1.64, 1.34, 1.27, 1.24, 1.15),
    "h1-gauss": (1.83, 1.68, 1.51, 1.43, 1.39, 1.10),
}


@pytest.mark.parametrize("space", MEDIANS)
def test_median_sample_sizes_match_the_reference(sonde, space):
    expected = np.array(list(MEDIANS[space].values())).T
    for methods, rows, trials in (
        (["christoffel", "sivs"], [0, 2], 200), (["volume"], [1], 100), (["eta"], [3], 1)
    ):
        sonde("study", "job.toml", "-o", "s.h5", "--force", *settings(
            space__kind=space, study__methods=methods, study__dimensions=list(MEDIANS[space]),
            study__trials=trials, study__max_points=int(1.13 * expected[rows].max()) + 1))
        sizes = median_sizes(read("s.h5") / FLATTERY[space])
        assert sizes == pytest.approx(expected[rows], rel=0.12, abs=1)


@pytest.mark.parametrize("space", SUBSAMPLED)
def test_greedy_subsampling_matches_the_reference(sonde, space):
    sonde("study", "job.toml", "-o", "s.h5", *settings(
        space__kind=space, study__kind="subsampling", study__dimensions=[10],
        study__max_points=20, study__trials=200))
    medians = np.median(read("s.h5")[0, 0], axis=0)[[9, 10, 11, 12, 13, 19]]
    assert medians / FLATTERY[space] == pytest.approx(SUBSAMPLED[space], rel=0.05)


@pytest.mark.parametrize("space", ["h1", "h1-gauss"])
def test_doubling_the_default_quadrature_changes_nothing(sonde, space):
    # On one axis the same random number draws nearly the same place from any fine grid.
    words = ["study", "job.toml", *settings(
        space__kind=space, study__dimensions=[12], study__max_points=36, study__trials=20)]
    sonde(*words, "-o", "default.h5")
    with h5py.File("default.h5") as file:
        size = tomllib.loads(file.attrs["job"])["dictionary"]["size"]
    change = {}
    for nodes in (2 * size, size // 40):
        sonde(*words, *settings(dictionary__size=nodes), "-o", f"{nodes}.h5")
        ratios = read(f"{nodes}.h5")[..., -1] / read("default.h5")[..., -1]
        change[nodes] = np.median(np.abs(np.log(ratios)), axis=-1).max()
    assert change[2 * size] < 0.01 < change[size // 40]


@pytest.mark.parametrize("space, axes, square", [
    ("h1", 2, 1 / 3), ("h1", 4, 1 / 3), ("h1-gauss", 2, 1), ("h1-gauss", 4, 1),
    ("h1-gauss", 20, 1)])
def test_the_default_quadrature_stands_for_the_measure(sonde, space, axes, square):
    sonde("design", "design.toml", "-o", "d.h5", *settings(
        space__kind=space, dictionary__axes=axes, subspace__degree=0,
        design__method="christoffel", design__points=1200 // axes))
    points = read("d.h5", "/design/points")
    assert len(np.unique(points, axis=0)) > 0.9 * len(points) or axes == 2
    assert points.mean() == pytest.approx(0, abs=0.1)
    assert (points**2).mean() == pytest.approx(square, rel=0.12)


def test_trials_keep_their_constraints_and_take_their_size_from_the_design(sonde):
    keys = settings(design__points=7, constraints__fixed=[3, 900], constraints__spacing=0.05)
    sonde("design", "design.toml", "-o", "d.h5", *keys, *settings(design__method="eta"))
    sonde("study", "design.toml", "-o", "s.h5", *keys, *settings(
        study__methods=["eta", "sivs"], study__trials=2))
    eta, expected = read("s.h5", "/study/eta")[:, 0], read("d.h5", "/design/eta")
    assert eta[0, 1] == pytest.approx(expected)
    assert eta[1, 1, :2] == pytest.approx(expected[:2])
    assert eta[1, 0, 2] != eta[1, 1, 2]


def test_xarray_opens_a_study(sonde):
    sonde("study", "job.toml", "-o", "s.h5")
    with xarray.open_dataset("s.h5", group="study", engine="netcdf4") as study:
        chosen = study["mu"].sel({"method": "sivs", "dimension": 5, "n": 12})
        assert np.array_equal(chosen, read("s.h5")[2, 1, :, -1])


def test_the_papers_figures_are_remade(sonde):
    path = f"{PROGRAM.parent}:{ROOT / 'jobs/postprocess'}:{os.environ['PATH']}"
    # Figures 4 to 7 differ from 2 and 3 in their space alone, and a picture takes a second.
    ignored = shutil.ignore_patterns("figure[4-7].toml")
    shutil.copytree(ROOT / "jobs/paper", "paper", ignore=ignored)
    subprocess.run(["paper/remake.sh", "out", *settings(study__trials=2)],
                   env={**os.environ, "PATH": path}, check=True, capture_output=True)
    assert sorted(p.name for p in Path("out").glob("*.png")) == [f"figure{i}.png" for i in "123"]
    for i, space in zip("4567", ("h10", "h10", "h1-gauss", "h1-gauss")):
        sonde("study", ROOT / f"jobs/paper/figure{i}.toml", "-o", f"{i}.h5",
              *settings(study__trials=1))
        with h5py.File(f"{i}.h5") as file:
            assert file["study"].attrs["space"] == space
            assert np.isfinite(file["study/mu"][-1, :, :, -1]).all()


def test_normalisers_lie_in_the_unit_interval_for_the_first_d_draws(sonde):
    sonde("study", "job.toml", "-o", "s.h5", *settings(study__kind="normalisers"))
    z = read("s.h5", "/study/normaliser")[0]
    for values, d in zip(z, (3, 5)):
        assert ((values[:, :d] > 0) & (values[:, :d] <= 1)).all()
        assert np.isnan(values[:, d:]).all()
        assert np.ptp(values[:, 0]) == 0


def test_a_study_is_the_same_on_any_ranks_and_in_parts(sonde):
    every = settings(study__methods=["christoffel", "volume", "volume-rescaled", "sivs"])
    whole = sonde("study", "job.toml", "-o", "1.h5", *every).stdout
    mu = read("1.h5")
    assert mu.shape == (4, 2, 7, 12)
    assert np.isinf(mu[:, 1, :, :4]).all() and (mu >= 1).all()
    assert len(np.unique(mu[..., -1])) == 4 * 2 * 7
    for ranks, team in ((2, 1), (3, 1), (3, 3)):
        sonde("study", "job.toml", "-o", "r.h5", "--force", *every,
              *settings(run__ranks_per_trial=team), ranks=ranks)
        assert np.array_equal(read("r.h5"), mu)
    for k in range(3):
        sonde("study", "job.toml", "-o", f"p{k}.h5", "--part", f"{k}/3", *every)
    assert sonde("merge", "p2.h5", "p0.h5", "p1.h5", "-o", "m.h5", ranks=2).stdout == whole
    for name in ("mu", "eta", "trial", "method", "dimension", "n"):
        assert np.array_equal(read("m.h5", f"/study/{name}"), read("1.h5", f"/study/{name}"))


def test_merge_names_what_is_wrong_with_its_parts(sonde):
    for name, part, seed in (("a", "0/5", 0), ("b", "3/5", 0), ("c", "1/5", 1), ("d", "1/2", 0)):
        sonde("study", "job.toml", "-o", f"{name}.h5", "--part", part, *settings(seed=seed))
    sonde("design", "design.toml", "-o", "e.h5", *settings(design__points=6))
    for other, cause in (("b", "missing: 1-2,4"), ("a", "overlap"), ("c", "differ in seed"),
                         ("d", "5 parts and the other into 2"), ("e", "not a study")):
        assert cause in sonde("merge", "a.h5", f"{other}.h5", "-o", "m.h5", status=2).stderr
    assert not Path("m.h5").exists()


def test_a_stopped_study_resumes_on_other_ranks(sonde):
    words = ["study", "job.toml", *settings(study__trials=600, run__checkpoint="0s")]
    sonde(*words, "-o", "whole.h5")
    with subprocess.Popen(command_line(*words, "-o", "s.h5"), stderr=subprocess.DEVNULL) as run:
        while run.poll() is None and not Path("s.h5.ckpt").exists():
            time.sleep(0.005)
        run.send_signal(signal.SIGTERM)
    assert run.returncode == 75
    assert "resuming" in sonde(*words, "-o", "s.h5", ranks=2).stderr
    assert np.array_equal(read("s.h5"), read("whole.h5"))


@pytest.mark.parametrize("words, cause", [
    (["--part", "3/3"], "K from 0 to M - 1"),
    (["--part", "0/8"], "too many for 7 trials"),
    (settings(study__methods=["sivz"]), "sivs"),
    (settings(study__dimensions=[4, 4]), "listed twice"),
    (settings(study__pool=50), "study.pool"),
    (settings(snapshots__file="job.toml"), "takes no [snapshots]"),
    (settings(space__length=2), "space.length"),
    (settings(dictionary__size=10**6), "at most 200000 nodes"),
    (settings(study__kind="subsampling", study__pool=5), "study.pool"),
    (settings(study__methods=["volume-rescaled"], constraints__spacing=0.1), "spacing"),
    (settings(study__trials=10**7, study__max_points=20000, dictionary__size=100), "--part"),
])
def test_a_bad_study_is_refused(sonde, words, cause):
    assert cause in sonde("study", "job.toml", "-o", "s.h5", *words, status=2).stderr


@pytest.mark.parametrize("method", ["christoffel", "sivs", "sivs-greedy"])
def test_a_sampler_meets_its_target_on_a_large_cloud(sonde, method):
    words = ["design", "design.toml", *settings(
        design__method=method, design__mu=2, subspace__degree=3, dictionary__generate="uniform",
        dictionary__size=50000, dictionary__axes=2)]
    sonde(*words, "-o", "1.h5")
    sonde(*words, "-o", "3.h5", ranks=3)
    mu = read("1.h5", "/design/mu")
    assert mu[-1] <= 2 < mu[-2]
    assert np.array_equal(read("1.h5", "/design/index"), read("3.h5", "/design/index"))


def test_a_sampler_that_cannot_reach_its_target_states_its_cap(sonde):
    done = sonde("design", "design.toml", "-o", "d.h5", *settings(
        design__method="christoffel", design__mu=1.5, constraints__allowed="x > 0.5"), status=3)
    assert f"cap of {len(read('d.h5', '/design/index'))} points" in done.stdout


@pytest.mark.parametrize("generator", ["christoffel", "sivs"])
def test_a_drawn_dictionary_serves_a_design_on_any_ranks(sonde, generator):
    words = ["design", "design.toml", *settings(
        dictionary__generate=generator, dictionary__size=100, design__method="eta",
        design__points=8)]
    sonde(*words, "-o", "1.h5")
    sonde(*words, "-o", "3.h5", ranks=3)
    assert read("1.h5", "/design/mu")[-1] < 1.5
    assert read("1.h5", "/design/index").max() < 100
    assert np.array_equal(read("1.h5", "/design/points"), read("3.h5", "/design/points"))
