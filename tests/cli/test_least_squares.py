"""Least-squares designs, fits and studies, against NumPy."""

import csv
import io
import math
import re
from pathlib import Path

import h5py
import numpy as np
import pytest
from numpy.polynomial.legendre import legvander

from conftest import ROOT

JOBS = ROOT / "jobs" / "least-squares"


def job(*lines):
    Path("job.toml").write_text("\n".join(['space.kind = "l2"', *lines]))
    return "job.toml"


def read(path, name):
    with h5py.File(path) as file:
        data = file[name]
        if isinstance(data, h5py.Group):
            return dict(data.attrs)
        return data.asstr()[...] if data.dtype == object else data[...]


def legendre(points, indices):
    top = indices.max()
    tables = legvander(points, top) * np.sqrt(2 * np.arange(top + 1) + 1)
    return np.prod([tables[:, k, column] for k, column in enumerate(indices.T)], axis=0)


def weighted(path, rows):
    weights = read(path, "design/weight")
    return np.sqrt(weights / len(weights))[:, None] * rows


def legendre_matrix(path):
    return weighted(path, legendre(read(path, "design/points"), read(path, "subspace/multi_index")))


def write_table(path, columns):
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows([list(columns), *zip(*columns.values())])


def fit(sonde, values, *options, design="d.h5", **how):
    np.save("values.npy", values)
    return sonde("fit", design, "--values", "values.npy", "-o", "f.h5", "--force", *options, **how)


@pytest.mark.parametrize("method", ["auto", "monte-carlo", "christoffel", "boosted", "induced",
                                    "tail", "volume-rescaled", "bss", "pruning"])
def test_a_method_meets_its_target_with_a_true_certificate(sonde, method):
    done = sonde("design", job("space.axes = 2", "subspace.degree = 3", "design.condition = 2.5",
                               f'design.method = "{method}"'), "-o", "d.h5")
    values = np.linalg.svd(legendre_matrix("d.h5"), compute_uv=False)
    found = read("d.h5", "certificate")
    assert values[-1] * (1 - 1e-9) < found["alpha"] <= values[-1]
    assert values[0] <= found["beta"] < values[0] * (1 + 1e-9)
    assert found["condition"] <= 2.5 and "Chernoff" in done.stdout


def test_a_large_fit_on_three_ranks_equals_lstsq(sonde):
    sonde("design", job("space.axes = 4", "subspace.degree = 8", "design.points = 1500",
                        'design.method = "christoffel"'), "-o", "d.h5", ranks=3)
    points, matrix = read("d.h5", "design/points"), legendre_matrix("d.h5")
    values = np.array([np.exp(points.sum(axis=1)), np.abs(points[:, 0])])
    fit(sonde, values, ranks=3)
    expected, _, _, singular = np.linalg.lstsq(matrix, weighted("d.h5", values.T), rcond=None)
    np.testing.assert_allclose(read("f.h5", "fit/coefficients"), expected.T, atol=1e-11)
    assert 0 <= read("d.h5", "certificate")["condition"] * singular[-1] / singular[0] - 1 < 1e-6


def test_named_laws_reach_tables_moments_and_sobol_indices(sonde):
    sonde("design", JOBS / "inputs.toml", "--set", "design.effort=0.1", "-o", "d.h5")
    rows = list(csv.DictReader(io.StringIO(sonde("show", "d.h5", "--csv").stdout)))[::-1]
    write_table("values.csv", {
        "id": [row["id"] for row in rows],
        "f": [float(r["T0"]) + math.log(float(r["rate"])) + float(r["load"]) for r in rows]})
    write_table("at.csv", {"gap": [0.2], "load": [3], "rate": [0.01], "T0": [310]})
    done = sonde("fit", "d.h5", "--values", "values.csv", "--at", "at.csv", "-o", "f.h5")
    shares = np.array([25, math.log(100) ** 2 / 12, 25, 0])
    assert read("f.h5", "fit/mean") == pytest.approx([310 + math.log(0.01)])
    assert read("f.h5", "fit/variance") == pytest.approx([shares.sum()])
    assert read("f.h5", "fit/sobol_first")[0] == pytest.approx(shares / shares.sum())
    assert read("f.h5", "fit/field").ravel() == pytest.approx([313 + math.log(0.01)])
    assert "Sobol indices of rate" in done.stdout


def test_lognormal_and_trigonometric_fits_have_the_right_moments(sonde):
    sonde("design", job('space.measure = {kind = "lognormal", mean = 5, std = 1}',
                        "subspace.degree = 10"), "-o", "d.h5")
    fit(sonde, read("d.h5", "design/points").T)
    assert [*read("f.h5", "fit/mean"), *read("f.h5", "fit/variance")] == pytest.approx([5, 1])
    sonde("design", job("space.domain = [0, 360]", 'subspace.kind = "fourier"',
                        "subspace.degree = 3"), "-o", "d.h5", "--force")
    fit(sonde, 2 + np.sin(3 * np.radians(read("d.h5", "design/points").T)))
    assert [*read("f.h5", "fit/mean"), *read("f.h5", "fit/variance")] == pytest.approx([2, 0.5])


def test_a_hundred_axes_and_listed_indices(sonde):
    indices = np.vstack([np.zeros(100), np.eye(100), 2 * np.eye(100)[-1]]).astype(int)
    np.savetxt("indices.csv", indices, fmt="%d", delimiter=",")
    sonde("design", job("space.axes = 100", 'subspace.file = "indices.csv"', "design.points = 300",
                        'design.method = "christoffel"'), "-o", "d.h5")
    fit(sonde, read("d.h5", "design/points")[:, -1] ** 2)
    assert (read("f.h5", "fit/multi_index") == indices).all()
    assert read("f.h5", "fit/sobol_total")[0] == pytest.approx(np.eye(100)[-1])


@pytest.mark.parametrize("method", ["auto", "induced"])
def test_growing_keeps_the_points_and_lowers_the_error(sonde, method):
    def values_at(rows):
        return {"id": [row["id"] for row in rows],
                "f": [math.exp(2 * float(row["x"]) + 0.1 * float(row["y"])) for row in rows]}

    keys = job("space.axes = 2", "subspace.degree = 3", f'design.method = "{method}"')
    files, variances = [], []
    for step, options in enumerate([[], ["--set", "subspace.grow=f0.h5"]]):
        sonde("design", keys, *options, "-o", f"d{step}.h5")
        listed = sonde("show", f"d{step}.h5", "--csv", "--new").stdout
        files.append(f"v{step}.csv")
        write_table(files[-1], values_at(list(csv.DictReader(io.StringIO(listed)))))
        sonde("fit", f"d{step}.h5", "--values", *files, "-o", f"f{step}.h5")
        variances.append(read(f"f{step}.h5", "fit/variance")[0])
    old = read("d0.h5", "design/points")
    assert (read("d1.h5", "design/points")[:len(old)] == old).all()
    top = read("f1.h5", "fit/multi_index").max(axis=0)
    assert top[0] > top[1]
    exact = np.sinh(4) * np.sinh(0.2) / 0.8 - (np.sinh(2) * np.sinh(0.1) / 0.2) ** 2
    assert abs(variances[1] - exact) < abs(variances[0] - exact) / 5


def test_a_tall_matrix_is_sketched_by_its_leverage_scores(sonde):
    random = np.random.default_rng(1)
    matrix = random.standard_t(2, (2000, 6)) * 10.0 ** np.arange(6)
    np.save("matrix.npy", matrix)
    sonde("design", job('subspace.kind = "file"', 'subspace.file = "matrix.npy"',
                        'design.method = "christoffel"', "design.points = 80"), "-o", "d.h5",
          ranks=2)
    rows = read("d.h5", "design/index")
    leverage = (np.linalg.qr(matrix)[0] ** 2).sum(axis=1)
    assert read("d.h5", "design/weight") == pytest.approx(6 / 2000 / leverage[rows])
    truth = random.normal(size=6)
    fit(sonde, matrix @ truth)
    assert read("f.h5", "fit/coefficients")[0] == pytest.approx(truth)


def test_a_cloud_is_the_measure_and_constraints_hold(sonde):
    cloud = np.random.default_rng(2).uniform(-1, 1, (3000, 2))
    np.save("cloud.npy", cloud)
    inside = np.hypot(*cloud.T) < 1
    kept = int(np.flatnonzero(inside)[0])
    sonde("design", job('dictionary.file = "cloud.npy"', 'dictionary.where = "x^2 + y^2 < 1"',
                        "subspace.degree = 6", "design.points = 40", "design.effort = 0.2",
                        f"constraints.fixed = [{kept}]", 'constraints.forbidden = "abs(x) < 0.1"'),
          "-o", "d.h5")
    rows = read("d.h5", "design/index")
    assert rows[0] == kept and inside[rows].all() and (abs(cloud[rows[1:], 0]) >= 0.1).all()
    field = cloud[:, 0] ** 5 * cloud[:, 1] + cloud[:, 1]
    fit(sonde, field[rows])
    np.testing.assert_allclose(read("f.h5", "fit/field")[0], np.where(inside, field, np.nan),
                               atol=1e-10)
    assert read("f.h5", "fit/variance") == pytest.approx([field[inside].var()])


@pytest.mark.parametrize("keys", [['space.measurements = ["value", "gradient"]'],
                                  ['space.measurements = "value+gradient"',
                                   "subspace.sparsity = 6"]])
def test_derivatives_are_read_in_the_users_units(sonde, keys):
    sonde("design", job("space.domain = [[0, 10], [-1, 1]]", "subspace.degree = 4",
                        "design.points = 16", "design.effort = 0.2", *keys), "-o", "d.h5")
    x, y = read("d.h5", "design/points").T
    kinds = read("d.h5", "design/measurement")
    write_table("values.csv", {"id": read("d.h5", "design/id"),
                               "d_y": np.where(kinds == "value", "", x * x),
                               "d_x": np.where(kinds == "value", "", 2 * x * y),
                               "value": np.where(kinds == "gradient", "", x * x * y)})
    write_table("at.csv", {"x": [7], "y": [0.5]})
    sonde("fit", "d.h5", "--values", "values.csv", "--at", "at.csv", "-o", "f.h5")
    assert read("f.h5", "fit/field").ravel() == pytest.approx([24.5])


@pytest.mark.parametrize("kind", ["frequency", "line"])
def test_an_image_is_recovered_from_fourier_samples(sonde, kind):
    images = np.random.default_rng(3).normal(size=(5, 12, 10)).cumsum(axis=1)
    np.save("images.npy", images)
    sonde("design", job('subspace.kind = "file"', 'subspace.file = "images.npy"',
                        f'space.measurements = "{kind}"', "design.effort = 0.2"), "-o", "d.h5")
    image = images[0] - 2 * images[3]
    spectrum = np.fft.fft2(image)[tuple(read("d.h5", "design/points").astype(int).T)]
    fit(sonde, np.stack([spectrum.real, spectrum.imag], axis=-1).reshape(1, -1))
    np.testing.assert_allclose(read("f.h5", "fit/field")[0], image, atol=1e-10)
    assert read("f.h5", "fit/coefficients")[0] == pytest.approx([1, 0, 0, -2, 0])


@pytest.mark.heavy
def test_sparse_and_union_fits_find_their_functions(sonde):
    sonde("design", JOBS / "sparse.toml", "-o", "d.h5")
    truth = np.zeros(1771)
    truth[np.random.default_rng(4).choice(1771, 12, replace=False)] = np.arange(1, 13)
    rows = legendre(read("d.h5", "design/points"), read("d.h5", "subspace/multi_index"))
    fit(sonde, rows @ truth)
    assert read("f.h5", "fit/coefficients")[0] == pytest.approx(truth)
    sonde("design", job("subspace.degree = 20", "subspace.union = [[0, 1], [0, 20], [3, 4]]"),
          "-o", "d.h5", "--force")
    fit(sonde, legendre(read("d.h5", "design/points"), np.array([[20]])).T)
    assert read("f.h5", "fit/part") == [1] and len(read("d.h5", "design/id")) < 21


def test_given_points_are_certified_and_the_estimators_guard_their_fit(sonde):
    x = np.linspace(-1, 1, 12)
    write_table("runs.csv", {"x": x})
    certify = ("certify", job("subspace.degree = 9"), "--design", "runs.csv")
    sonde(*certify, "-o", "d.h5")
    sonde(*certify, "--set", "design.weights=optimal", "-o", "best.h5")
    plain = np.linalg.cond(legendre(x[:, None], np.arange(10)[:, None]))
    assert read("d.h5", "certificate")["condition"] == pytest.approx(plain)
    assert read("best.h5", "certificate")["condition"] < 0.8 * plain
    assert "to zero" in fit(sonde, x + 4, "--estimator", "conditioned", status=3).stdout
    assert not read("f.h5", "fit/coefficients").any()
    fit(sonde, x + 4, "--estimator", "truncated", "--set", "fit.bound=2")
    assert np.linalg.norm(read("f.h5", "fit/coefficients")) == pytest.approx(2)


def test_one_table_serves_as_candidates_design_and_values(sonde):
    gap, load = np.random.default_rng(5).uniform([0, 10], [1, 20], (50, 2)).T
    write_table("runs.csv", {"load": load, "gap": gap, "drag": gap * load})
    keys = job('space.measure = [{name = "gap", bounds = [0, 1]}, {name = "load", low = 10, '
               'high = 20}]', "subspace.degree = 2")
    sonde("certify", keys, "--design", "runs.csv", "-o", "d.h5")
    sonde("fit", "d.h5", "--values", "runs.csv", "-o", "f.h5")
    assert read("f.h5", "fit/mean") == pytest.approx([7.5])
    sonde("design", keys, "--set", "dictionary.file=runs.csv", "-o", "few.h5")
    rows = read("few.h5", "design/index")
    assert (read("few.h5", "design/points") == np.c_[gap, load][rows]).all()


def test_a_generated_grid_has_the_laws_names_and_coordinates(sonde):
    sonde("design", job('space.measure = {name = "depth", bounds = [10, 20]}',
                        'dictionary.generate = "grid"', "dictionary.size = 11",
                        "subspace.degree = 2"), "-o", "d.h5")
    fit(sonde, read("d.h5", "design/points").T ** 2)
    assert read("f.h5", "fit/depth") == pytest.approx(np.arange(10, 21))
    assert read("f.h5", "fit/field")[0] == pytest.approx(np.arange(10, 21) ** 2)


def test_auto_finds_the_few_rows_that_matter(sonde):
    matrix = np.random.default_rng(6).normal(size=(50_000, 20))
    matrix[1000:21000:1000] = 20 * np.eye(20)
    np.save("matrix.npy", matrix)
    sonde("design", job('subspace.kind = "file"', 'subspace.file = "matrix.npy"',
                        "design.points = 20"), "-o", "d.h5")
    assert sorted(read("d.h5", "design/index")) == list(range(1000, 21000, 1000))


def test_a_dry_run_allows_for_the_gramian(sonde):
    done = sonde("design", job("space.axes = 20", "subspace.degree = 3"), "--dry-run")
    megabytes = int(re.search(r"--mem-per-cpu=(\d+)M", done.stdout)[1])
    assert 5 * 8 * 1771**2 < megabytes * 2**20 < 2e9 and "#SBATCH --time" in done.stdout


def test_a_rank_deficient_design_is_reported_and_never_fitted(sonde):
    x = np.linspace(-1, 1, 9)
    write_table("runs.csv", {"x": x, "y": x})
    done = sonde("certify", job("space.axes = 2", "subspace.degree = 1"), "--design", "runs.csv",
                 "-o", "d.h5", status=3)
    assert "rank-deficient" in done.stdout
    assert "rank-deficient" in fit(sonde, x, status=2).stderr
    assert not Path("f.h5").exists()


@pytest.mark.parametrize("keys, message", [
    (["space.axes = 100", "subspace.degree = 5"], "96560646 functions"),
    (["subspace.degree = 5", "design.points = 5"], "rank-deficient"),
    (["subspace.degree = 5", 'space.measure = {kind = "gaussian", stdev = 2}'], "did you mean std"),
    (["subspace.degree = 5", "design.theta = 0.5"], "design.theta"),
    (["subspace.degree = 5", "design.points = 6", 'design.method = "bss"'], "at least 7"),
    (["subspace.degree = 5", "design.mu = 2"], "design.condition"),
    (["subspace.degree = 5", 'space.measurements = "gradient"'], "constant"),
])
def test_bad_input_is_refused(sonde, keys, message):
    assert message in sonde("design", job(*keys), "-o", "d.h5", status=2).stderr
    assert not Path("d.h5").exists()


@pytest.mark.parametrize("measure", ["uniform", "gaussian"])
def test_christoffel_sampling_is_stable_where_monte_carlo_is_not(sonde, measure):
    sonde("study", JOBS / "convergence.toml", "--set", f"space.measure={measure}",
          "--set", "study.points=[391]", "-o", "s.h5")
    monte_carlo, christoffel = np.median(read("s.h5", "study/condition")[:, 0, :, -1], axis=1)
    assert christoffel < 2.6 and monte_carlo > 20
    errors = np.median(read("s.h5", "study/error")[:, 0, :, -1], axis=1)
    assert errors[1] < errors[0]


@pytest.mark.heavy
def test_four_gradient_sites_a_dimension_are_well_conditioned_in_h1(sonde):
    sonde("study", JOBS / "gradients.toml", "-o", "s.h5")
    assert np.median(read("s.h5", "study/condition")[1, 0, :, 4 * 28 - 1]) <= 2.2


@pytest.mark.parametrize("points, condition, keys", [
    (247, 3, ['space.measure = "uniform"', 'dictionary.generate = "uniform"',
              "design.effort = 0.3"]),
    (198, 2, ["design.effort = 0.3"]),
    (165, 3, ["design.effort = 0.3"]),
])
@pytest.mark.heavy
def test_auto_needs_few_points_on_eight_axes(sonde, points, condition, keys):
    sonde("design", job("space.axes = 8", "subspace.degree = 3", f"design.points = {points}",
                        *keys), "-o", "d.h5")
    assert np.linalg.cond(legendre_matrix("d.h5")) <= condition
