"""sonde fit in the kernel spaces, as someone with a simulator uses it."""

import csv
import io
import random
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest

JOB = """
[dictionary]
file = "cloud.csv"
[space]
kind = "h1"
[subspace]
kind = "polynomial"
degree = 2
[design]
method = "eta"
points = 14
"""
RNG = np.random.default_rng(3)
CLOUD = np.column_stack([RNG.uniform(-1, 1, (500, 2)), RNG.uniform(0.05, 0.3, 500)])


def quadratic(points):
    x, y = points.T
    return 1 + x - 2 * x * y + y * y


def smooth(points):
    x, y = points.T
    return np.exp(x) * np.sin(2 * y)


def h1_kernel(a, b):
    low, high = np.minimum(a[:, None], b[None]), np.maximum(a[:, None], b[None])
    return np.prod(2 * np.cosh(1 + low) * np.cosh(1 - high) / np.sinh(2), axis=2)


def h1_quadratics(points):
    x, y = (
        [np.ones_like(t), t / np.sqrt(4 / 3), (t * t - 1 / 3) / np.sqrt(4 / 45 + 4 / 3)]
        for t in points.T
    )
    return np.column_stack([x[i] * y[j] for i in range(3) for j in range(3 - i)])


def dense_pbdw(points, values, places, noise=0.0):
    """The field, mu and the misfit."""
    kernel, basis = h1_kernel(points, points) + noise, h1_quadratics(points)
    gramian = basis.T @ np.linalg.solve(kernel, basis)
    coefficients = np.linalg.solve(gramian, basis.T @ np.linalg.solve(kernel, values))
    rest = values - basis @ coefficients
    weights = np.linalg.solve(kernel, rest)
    field = h1_quadratics(places) @ coefficients + h1_kernel(places, points) @ weights
    return field, np.linalg.eigvalsh(gramian)[0] ** -0.5, np.sqrt(rest @ weights)


def load(path, group="fit"):
    with h5py.File(path) as file:
        return {name: item[()] for name, item in file[group].items()}


@pytest.fixture
def points(sonde):
    """Makes design.h5, and gives its points."""
    np.savetxt("cloud.csv", CLOUD[:, :2], delimiter=",", header="x,y", comments="")
    Path("job.toml").write_text(JOB)
    sonde("design", "job.toml", "-o", "design.h5")
    return load("design.h5", "design")["points"]


def fit(sonde, values, *options, design="design.h5", **how):
    if not isinstance(values, str):
        np.save("values.npy", values)
        values = "values.npy"
    return sonde("fit", design, "--values", values, "-o", "fit.h5", "--force", *options, **how)


def test_round_trip_with_shuffled_rows_and_a_failed_run(sonde, points):
    rows = list(csv.DictReader(io.StringIO(sonde("show", "design.h5", "--csv").stdout)))
    for row, exact, rough in zip(rows, quadratic(points), smooth(points)):
        row.update(drag=exact, lift=rough)
    failed = rows[-1]
    failed["lift"] = ""
    random.Random(0).shuffle(rows)
    with open("runs.csv", "w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)

    summary = fit(sonde, "runs.csv").stdout
    found = load("fit.h5")
    field, mu, misfit = dense_pbdw(points[:-1], smooth(points[:-1]), CLOUD[:, :2])
    assert list(found["label"]) == [b"drag", b"lift"]
    np.testing.assert_allclose(found["field"], [quadratic(CLOUD[:, :2]), field], atol=1e-9)
    np.testing.assert_allclose(found["mu"], [load("design.h5", "design")["mu"][-1], mu], rtol=1e-8)
    np.testing.assert_allclose(found["misfit"], [0, misfit], atol=1e-9)
    assert (found["error_map"][1] >= found["error_map"][0]).all()
    assert f"'lift' lacks {failed['id']}" in summary and "at most" in summary
    with netCDF4.Dataset("fit.h5") as file:
        assert file["fit/field"].dimensions[0] == "sample"

    for ranks in (2, 3):
        fit(sonde, "runs.csv", ranks=ranks)
        for name, values in load("fit.h5").items():
            np.testing.assert_array_equal(values, found[name], err_msg=name)


def test_projection_at_other_places_from_an_hdf5_array(sonde, points):
    places = RNG.uniform(-1, 1, (7, 2))
    np.savetxt("at.csv", places[:, ::-1], delimiter=",", header="y,x", comments="")
    with h5py.File("values.h5", "w") as file:
        file["u"] = [quadratic(points), smooth(points)]
    fit(sonde, "values.h5", "--at", "at.csv", "--estimator", "projection", ranks=2)
    found = load("fit.h5")
    np.testing.assert_allclose(found["field"][0], quadratic(places), atol=1e-10)
    span = h1_quadratics(places)
    assert np.linalg.lstsq(span, found["field"][1], rcond=None)[1] < 1e-20
    assert found["error_map"].shape == (7,)


def test_whole_fields_are_read_at_the_points(sonde, points):
    fit(sonde, quadratic(CLOUD[:, :2])[None])
    np.testing.assert_allclose(load("fit.h5")["field"][0], quadratic(CLOUD[:, :2]), atol=1e-10)


def test_each_kind_of_noise_matches_its_dense_matrix(sonde, points):
    values = smooth(points) + 0.1 * RNG.standard_normal(len(points))
    levels = 0.2 + 0.1 * points[:, 0]
    correlation = np.exp(-np.linalg.norm(points[:, None] - points, axis=2) / 0.5)
    cases = [
        (["noise=0.1"], 0.01 * np.eye(14)),
        (["noise=0.2 + 0.1*x"], np.diag(levels**2)),
        ([f"noise={levels.tolist()}"], np.diag(levels**2)),
        (["noise=0.1", "noise_kernel=bounded"], 14 * 0.01 * np.eye(14)),
        (["noise=0.2 + 0.1*x", "noise_kernel=matern", "noise_length=0.5"],
         np.outer(levels, levels) * correlation),
    ]
    for keys, noise in cases:
        summary = fit(sonde, values, *(w for key in keys for w in ("--set", f"space.{key}"))).stdout
        field, mu, _ = dense_pbdw(points, values, CLOUD[:, :2], noise)
        np.testing.assert_allclose(load("fit.h5")["field"][0], field, atol=1e-9, err_msg=str(keys))
        np.testing.assert_allclose(load("fit.h5")["mu"], mu, rtol=1e-8)
        assert "mu_S" in summary


def test_noise_reaches_points_off_the_dictionary(sonde, points):
    own = 0.9 * points
    np.savetxt("own.csv", own, delimiter=",", header="x,y", comments="")
    sonde("certify", "job.toml", "--design", "own.csv", "--set", "space.noise=1+x", "-o", "own.h5")
    fit(sonde, smooth(own), design="own.h5")
    _, mu, _ = dense_pbdw(own, smooth(own), own, np.diag((1 + own[:, 0]) ** 2))
    np.testing.assert_allclose(load("own.h5", "design")["mu"][-1], mu, rtol=1e-8)
    np.testing.assert_allclose(load("fit.h5")["mu"], mu, rtol=1e-8)


def test_noise_from_a_variable_of_the_dictionary(sonde, points):
    with h5py.File("cloud.h5", "w") as file:
        file["points"], file["sigma"] = CLOUD[:, :2], CLOUD[:, 2]
    keys = ["dictionary.file=cloud.h5", "dictionary.variable=points", "space.noise=sigma"]
    sonde("design", "job.toml", *(w for key in keys for w in ("--set", key)), "-o", "noisy.h5")
    chosen = CLOUD[load("noisy.h5", "design")["index"]]
    fit(sonde, smooth(chosen[:, :2]), design="noisy.h5")
    field, _, _ = dense_pbdw(chosen[:, :2], smooth(chosen[:, :2]), CLOUD[:, :2],
                             np.diag(chosen[:, 2] ** 2))
    np.testing.assert_allclose(load("fit.h5")["field"][0], field, atol=1e-9)


@pytest.mark.parametrize(
    "space, periodic, dimension, wave",
    [
        ("h1", "false", 6, lambda x, y: 1 + np.cos(np.pi * x / 2) * np.cos(np.pi * y / 3)),
        ("h1", "true", 13, lambda x, y: np.sin(np.pi * x) * np.cos(2 * np.pi * y / 3)),
        ("h10", "false", 6, lambda x, y: np.sin(np.pi * x) * np.sin(2 * np.pi * y / 3)),
    ],
)
def test_fourier_reproduces_its_waves_on_a_grid(sonde, space, periodic, dimension, wave):
    Path("job.toml").write_text(
        f'dictionary = {{generate = "grid", size = 400, axes = 2}}\n'
        f'space = {{kind = "{space}", domain = [[0, 2], [0, 3]]}}\n'
        f'subspace = {{kind = "fourier", degree = 2, periodic = {periodic}}}\n'
        f'design = {{method = "eta", points = 30}}'
    )
    sonde("design", "job.toml", "-o", "design.h5")
    fit(sonde, wave(*load("design.h5", "design")["points"].T))
    found = load("fit.h5")
    grid = np.meshgrid(np.linspace(0, 2, 20), np.linspace(0, 3, 20), indexing="ij")
    assert found["coefficients"].shape == (1, dimension)
    np.testing.assert_allclose(found["field"][0], wave(*grid), atol=1e-10)


def test_bad_input_is_named_once(sonde, points):
    ids = [name.decode() for name in load("design.h5", "design")["id"]]
    Path("id.csv").write_text("id,u\n" + "".join(f"{name},1\n" for name in [*ids[1:], "stray"]))
    Path("index.csv").write_text("index,u\n9999,1\n")
    Path("far.csv").write_text("x,y\n0,0\n0,1.5\n")
    ones = np.ones(14)
    cases = [
        (np.ones(13), [], "expected 14 values"),
        (np.ones((14, 3)), [], "--layout points"),
        ("id.csv", [], "'stray'"),
        ("index.csv", [], "index 9999"),
        (np.where(np.arange(14) < 5, 1, np.nan), [], "5 usable values of 14, fewer than the 6"),
        (ones, ["--estimator", "kriging"], "pbdw"),
        (ones, ["--at", "far.csv"], "far.csv"),
        (ones, ["--set", "space.noise=x"], "space.noise"),
        (ones, ["--set", "space.noise=[1, 2]"], "14 values"),
        (ones, ["--set", "space.noise_kernel=bounded"], "without space.noise"),
        (np.ones((3000, 14)), ["--set", "run.memory=1M"], "a fit of 3000 fields"),
        (ones, ["--set", "space.kind=h1-gauss", "--set", "subspace.kind=fourier"], "h10"),
    ]
    for number, (values, options, cause) in enumerate(cases):
        errors = fit(sonde, values, *options, status=2, ranks=2 if number in (0, 6) else 1).stderr
        assert errors.count("sonde:") == 1 and cause in errors, errors
        assert not Path("fit.h5").exists()


def test_points_on_a_line_cannot_fit_a_plane(sonde, points):
    Path("line.csv").write_text("x,y\n" + "".join(f"{x / 10},0\n" for x in range(9)))
    sonde("certify", "job.toml", "--design", "line.csv", "-o", "line.h5")
    assert "do not determine" in fit(sonde, np.ones(9), design="line.h5", status=2).stderr
    fit(sonde, np.ones(9), "--estimator", "interpolation", "--at", "line.csv", design="line.h5")
    np.testing.assert_allclose(load("fit.h5")["field"], 1, atol=1e-9)
